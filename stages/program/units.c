// One unit's share of loading: finding its entries, and the functions among them.
#include "stages/program/internal.h"

void units_add(struct program *program)
{
    const struct dwarf_file *file = &program->sources[SOURCE_MAIN].dwarf;
    for (size_t i = program->units.count; i < file->units.count; i++) {
        vector_push(&program->units, allocate_zeroed(struct program_unit, 1));
        vector_last(&program->units)->in_binary = file->units.items[i];
    }
}

static void clear_unit(struct program_unit *unit)
{
    line_table_free(&unit->lines);
    free(unit->bodies);
    dwarf_functions_free(&unit->found);
    vector_free(&unit->ranges);
    free(unit->advice);
    dwarf_file_free(&unit->split_dwarf);
    elf_file_close(&unit->split_elf);
    *unit = (struct program_unit){.in_binary = unit->in_binary};
}

void units_free(struct program *program)
{
    for (size_t i = 0; i < program->units.count; i++) {
        clear_unit(program->units.items[i]);
        free(program->units.items[i]);
    }
    vector_free(&program->units);
}

// An assembler has no way to say more, and a compiler's own helpers have a linkage name but no line.
static void notice_lines_only(struct program_unit *unit)
{
    if (dwarf_unit_is_assembly(unit->entries))
        return;
    for (size_t i = 0; i < unit->found.functions.count; i++) {
        const struct dwarf_description *description = &unit->found.functions.items[i].description;
        if (description->first_line || description->has_linkage_name)
            return;
    }
    unit->gap = GAP_LINES_ONLY;
}

static bool find_functions(struct program *program, struct program_unit *unit, struct error *error)
{
    if (!dwarf_has(&unit->in_binary->root, FIELD_SPLIT_NAME))
        unit->entries = unit->in_binary;
    else if (!split_unit_open(program, unit, error))
        return false;
    if (!unit->entries)
        return true;
    if (!dwarf_functions_read(&unit->found, unit->entries, program->code_bounds, error))
        return false;
    notice_lines_only(unit);
    function_bodies_create(program, unit);
    return true;
}

bool unit_search(struct program *program, struct program_unit *unit, struct error *error)
{
    if (unit->is_searched)
        return true;
    unit->is_searched =
        find_functions(program, unit, error) &&
        dwarf_ranges(unit->in_binary, &unit->in_binary->root, program->code_bounds, &unit->ranges, error);
    if (!unit->is_searched)
        clear_unit(unit);
    return unit->is_searched;
}

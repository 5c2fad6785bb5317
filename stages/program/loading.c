// What cannot be lazy: a function is all the ranges of one name, from any unit, so every unit is searched once.
#include "formats/binary/elf_compression.h"
#include "stages/program/internal.h"

enum { SECTION_COUNT = SOURCE_COUNT * DWARF_SECTION_COUNT };

// The items of a phase go through the main file and then the alternate one.
static struct dwarf_file *main_dwarf(struct program *program)
{
    return &program->sources[SOURCE_MAIN].dwarf;
}

static struct dwarf_file *alternate_dwarf(struct program *program)
{
    return &program->sources[SOURCE_ALTERNATE].dwarf;
}

static size_t list_shards(void *context)
{
    struct program *program = context;
    for (size_t i = 0; i < SECTION_COUNT && program->threads > 1; i++) {
        const struct elf_file *elf = program->sources[i % SOURCE_COUNT].elf;
        struct elf_section *section =
            elf ? dwarf_section_in(elf, (enum dwarf_section)(i / SOURCE_COUNT), i % SOURCE_COUNT == SOURCE_PACKAGE)
                : NULL;
        elf_section_find_shards(section);
        for (size_t j = 0; section && j < section->shards.count; j++)
            vector_push(&program->shards, &section->shards.items[j]);
    }
    return program->shards.count;
}

static void inflate_shard(void *context, size_t item)
{
    const struct program *program = context;
    section_shard_inflate(program->shards.items[item]);
}

static size_t count_sections(void *context)
{
    struct program *program = context;
    for (struct debug_source *source = program->sources; source < program->sources + SOURCE_COUNT; source++)
        source->dwarf.path = source->elf ? source->elf->path : NULL;
    main_dwarf(program)->alternate = alternate_dwarf(program);
    if (program->sources[SOURCE_MAIN].elf && program->threads > 1)
        program->info_memory =
            elf_section_reserve(dwarf_section_in(program->sources[SOURCE_MAIN].elf, DWARF_INFO, false));
    return SECTION_COUNT + 1;
}

static void load_section(struct program *program, size_t item)
{
    struct debug_source *source = &program->sources[item % SOURCE_COUNT];
    bool is_split = item % SOURCE_COUNT == SOURCE_PACKAGE;
    struct error error;
    if (source->elf && !dwarf_file_load_section(&source->dwarf, source->elf, (enum dwarf_section)(item / SOURCE_COUNT),
                                                is_split, &error))
        earliest_error_offer(&program->damage, item, &error);
}

// Which tables the samples need is not known yet, but this thread would only wait. A damaged one is left to its unit.
static void read_lines_early(struct program *program)
{
    struct bytes section = main_dwarf(program)->sections[DWARF_LINES];
    for (struct cursor cursor = cursor_over(section); cursor.left && program->info_memory.size && !program->has_info;) {
        uint64_t offset = section.size - cursor.left;
        struct line_table table = {0};
        if (!line_table_read_next(&table, &cursor, program->code_bounds)) {
            line_table_free(&table);
            return;
        }
        *map_value(&program->early_lines, &offset) = table;
    }
}

// The first section is one stream that outlasts all others, so the threads that come later do what they can meanwhile.
static void load_section_or_help(void *context, size_t item)
{
    struct program *program = context;
    if (item == 0) {
        load_section(program, 0);
        program->has_info = true;
    } else if (item == 1) {
        elf_section_fault_in(program->info_memory);
    } else {
        load_section(program, item - 1);
        if (++program->other_sections == SECTION_COUNT - 1 && !program->facts.uses_probes)
            read_lines_early(program);
    }
}

static size_t list_units(void *context)
{
    struct program *program = context;
    if (program->damage.failed)
        return 0;
    struct error error;
    if (dwarf_file_list_units(main_dwarf(program), &error) && dwarf_file_list_units(alternate_dwarf(program), &error))
        return main_dwarf(program)->tables.count + alternate_dwarf(program)->tables.count;
    earliest_error_offer(&program->damage, 0, &error);
    return 0;
}

static void read_table(void *context, size_t item)
{
    struct program *program = context;
    size_t main_count = main_dwarf(program)->tables.count;
    struct error error;
    if (program->damage.failed)
        return;
    if (item < main_count ? !dwarf_file_read_table(main_dwarf(program), item, &error)
                          : !dwarf_file_read_table(alternate_dwarf(program), item - main_count, &error))
        earliest_error_offer(&program->damage, item, &error);
}

// Units refer to each other, so all roots are read before any unit is searched. Each is a single entry.
static bool read_roots(struct dwarf_file *file, struct error *error)
{
    for (size_t i = 0; i < file->units.count; i++)
        if (!dwarf_unit_read_root(&file->units.items[i], NULL, error))
            return false;
    return true;
}

static size_t create_units(void *context)
{
    struct program *program = context;
    struct dwarf_file *file = main_dwarf(program);
    if (program->damage.failed)
        return 0;
    struct error error;
    if (!read_roots(file, &error) || !read_roots(alternate_dwarf(program), &error)) {
        earliest_error_offer(&program->damage, 0, &error);
        return 0;
    }
    for (size_t i = 0; i < file->units.count; i++)
        vector_push(&program->units, (struct program_unit){.in_binary = &file->units.items[i]});
    return program->units.count;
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

static bool search_unit(struct program *program, struct program_unit *unit, struct error *error)
{
    const struct dwarf_unit *in_binary = unit->in_binary;
    if (!dwarf_has(&in_binary->root, FIELD_SPLIT_NAME))
        unit->entries = in_binary;
    else if (!split_unit_open(program, unit, error))
        return false;
    if (unit->entries) {
        if (!dwarf_functions_read(&unit->found, unit->entries, program->code_bounds, error)) {
            dwarf_functions_free(&unit->found);
            return false;
        }
        notice_lines_only(unit);
        function_bodies_create(program, unit);
    }
    return dwarf_ranges(in_binary, &in_binary->root, program->code_bounds, &unit->ranges, error);
}

static void index_unit(void *context, size_t item)
{
    struct program *program = context;
    struct error error;
    if (!program->damage.failed && !search_unit(program, &program->units.items[item], &error))
        earliest_error_offer(&program->damage, item, &error);
}

static size_t join_units(void *context)
{
    struct program *program = context;
    unit_ranges_sort(program);
    function_index_build(program);
    return 0;
}

static const struct work_phase phases[] = {
    {list_shards, inflate_shard}, {count_sections, load_section_or_help},
    {list_units, read_table},     {create_units, index_unit},
    {join_units, NULL},
};

void loading_init(struct program *program)
{
    shared_work_init(&program->loading, phases, COUNT_OF(phases), program);
}

void loading_deinit(struct program *program)
{
    shared_work_deinit(&program->loading);
    function_index_free(&program->index);
    for (size_t i = 0; i < program->units.count; i++) {
        struct program_unit *unit = &program->units.items[i];
        line_table_free(&unit->lines);
        free(unit->bodies);
        dwarf_functions_free(&unit->found);
        vector_free(&unit->ranges);
        free(unit->advice);
        dwarf_file_free(&unit->split_dwarf);
        elf_file_close(&unit->split_elf);
    }
    for (size_t i = 0; i < program->early_lines.count; i++)
        line_table_free(&program->early_lines.entries[i].value);
    map_free(&program->early_lines);
    vector_free(&program->shards);
    vector_free(&program->units);
    vector_free(&program->gaps);
    vector_free(&program->compiled);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        dwarf_file_free(&program->sources[i].dwarf);
}

void program_start_loading(struct program *program)
{
    if (program->threads > 1)
        shared_work_start(&program->loading);
}

void program_finish_loading(struct program *program)
{
    if (program->loading.is_over)
        return;
#pragma omp parallel num_threads(program->threads)
    shared_work_join(&program->loading);
}

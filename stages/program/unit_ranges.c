// Which unit an address was compiled in. That tells why the debug info has no function there.
#include "base/sort.h"
#include "formats/binary/dwarf_codes.h"
#include "stages/program/internal.h"

static bool starts_earlier(const struct unit_range *left, const struct unit_range *right)
{
    return left->range.start < right->range.start;
}

DEFINE_SORT(sort_ranges, struct unit_range, starts_earlier)

static void add_ranges(struct unit_ranges *ranges, const struct program_unit *unit)
{
    for (size_t i = 0; i < unit->ranges.count; i++)
        vector_push(ranges, (struct unit_range){unit->ranges.items[i], unit});
}

void unit_ranges_sort(struct program *program)
{
    for (size_t i = 0; i < program->units.count; i++) {
        const struct program_unit *unit = program->units.items[i];
        if (unit->gap != GAP_NONE)
            add_ranges(&program->gaps, unit);
        else if (unit->entries && !dwarf_unit_is_assembly(unit->entries))
            add_ranges(&program->compiled, unit);
    }
    sort_ranges(program->gaps.items, program->gaps.count);
    sort_ranges(program->compiled.items, program->compiled.count);
}

const struct program_unit *unit_at(const struct unit_ranges *ranges, uint64_t address)
{
    PARTITION_POINT(next, ranges->count, ranges->items[next].range.start <= address);
    return next && address < ranges->items[next - 1].range.end ? ranges->items[next - 1].unit : NULL;
}

const char *program_missing_debug_setting(struct program *program, uint64_t address)
{
    if (program->facts.uses_probes && program->uses_bare_symbols) // These need no debug info.
        return NULL;
    if (!program->sources[SOURCE_MAIN].elf)
        return "compile with -g";
    shared_work_join(&program->loading);
    const struct program_unit *unit = unit_at(&program->gaps, address);
    if (!unit)
        return NULL;
    if (unit->gap == GAP_SPLIT_FILE)
        return unit->advice;
    if (dwarf_number(&unit->entries->root, FIELD_LANGUAGE) == DW_LANG_RUST)
        return "it was built with debuginfo=line-tables-only; use -C debuginfo=1 (in Cargo, debug = 1) or more";
    return "it was built with -gline-tables-only alone; add -fdebug-info-for-profiling, or use -g";
}

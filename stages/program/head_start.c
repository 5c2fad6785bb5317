// A .debug_info that is one compressed stream keeps one thread busy for longer than all else takes. Meanwhile another
// searches the units that have arrived, and decodes their sampled functions. What it cannot do, because of damage or
// of a reference to a later unit, is left for its usual time, and only then is an error.
#include <unistd.h>

#include "base/sort.h"
#include "stages/program/internal.h"

enum { WAIT_MICROSECONDS = 200 };

// False if no further unit can be read.
static bool search_next_unit(struct program *program, struct dwarf_file *file)
{
    struct error ignored;
    if (!dwarf_file_read_next_unit(file, NULL, &ignored))
        return false;
    if (program->units.count < file->units.count) {
        units_add(program);
        unit_search(program, vector_last(&program->units), &ignored);
    }
    return true;
}

static bool is_sampled(const struct function_body *body, const struct sorted_addresses *sampled)
{
    const struct address_range *ranges = body->unit->found.ranges.items + body->entry->first_range;
    for (size_t i = 0; i < body->entry->range_count; i++) {
        PARTITION_POINT(first, sampled->count, sampled->items[first] < ranges[i].start);
        if (first < sampled->count && sampled->items[first] < ranges[i].end)
            return true;
    }
    return false;
}

static void decode_sampled_functions(struct program *program, struct program_unit *unit)
{
    struct head_start *head_start = &program->head_start;
    for (size_t i = 0; i < unit->found.functions.count && !head_start->is_over; i++)
        if (is_sampled(&unit->bodies[i], head_start->sampled) &&
            !positions_read_ahead(program, &unit->bodies[i], &head_start->arena))
            return;
}

void head_start_run(struct program *program)
{
    struct head_start *head_start = &program->head_start;
    struct dwarf_file *file = &program->sources[SOURCE_MAIN].dwarf;
    struct error ignored;
    bool goes_on =
        !head_start->is_over && dwarf_file_read_units(&program->sources[SOURCE_ALTERNATE].dwarf, NULL, &ignored);
    for (size_t decoded_units = 0; goes_on && !head_start->is_over;) {
        if (dwarf_file_has_unit_within(file, head_start->info->inflated_so_far))
            goes_on = search_next_unit(program, file);
        else if (head_start->sampled && decoded_units < program->units.count)
            decode_sampled_functions(program, program->units.items[decoded_units++]);
        else
            usleep(WAIT_MICROSECONDS);
    }
}

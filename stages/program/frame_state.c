// A sample in a prologue or an epilogue has a call chain that lacks the caller, since the frame pointer is not the
// function's own there.
#include "stages/program/internal.h"

static bool is_return(const struct instruction *instruction)
{
    return instruction && instruction->kind == INSTRUCTION_RETURN;
}

static enum frame_state state_by_range_start(const struct known_range *known, uint64_t address)
{
    if (!known || known->range.start != address)
        return FRAME_SETTLED;
    return known->body ? FRAME_UNSETTLED : FRAME_BARE_PROLOGUE;
}

enum frame_state frame_state_at(struct program *program, uint64_t address)
{
    struct instruction_run run = code_run_from(program, address);
    if (!run.count || run.items->address != address)
        return FRAME_SETTLED;
    if (is_return(run.items) || is_return(run.count > 1 ? run.items + 1 : code_at_or_after(program, address + 1)))
        return FRAME_UNSETTLED;
    const struct known_range *known = known_range_before(program, address);
    enum frame_state as_first = state_by_range_start(known, address);
    const struct instruction *before = code_before(program, address);
    if (!known || !before || as_first == FRAME_UNSETTLED)
        return as_first;
    if (known->range.start > before->address)
        known = known_range_before(program, before->address);
    enum frame_state as_second = state_by_range_start(known, before->address);
    return as_second == FRAME_SETTLED ? as_first : as_second;
}

// Turns mmap events into mappings: which of a binary's addresses lie where.
#pragma once

#include "stages/split/processes/address_space.h"
#include "stages/split/processes/trace_files.h"

struct placement {
    const struct wanted *wanted;
    struct arena *arena;
    bool is_shared; // The space is that of all processes together, for samples that name none.
};

const struct space *place_event(const struct placement *placement, const struct space *space,
                                const struct trace_event *event, struct trace_file *file);

// The space to assume of a trace without mmap events: the one wanted binary, if its addresses are fixed.
const struct space *place_by_assumption(const struct placement *placement, struct trace_files *files);

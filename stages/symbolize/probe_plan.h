// Which probes each range and branch counts, and how those counts go into records.
#pragma once

#include "stages/symbolize/job.h"

// A frame that ran lists all its probes, as lines. Their slots are the frame's places in the probe table.
struct frame_layout {
    uint32_t first_slot, line_count;
    uint32_t first_entry, end_entry; // The lines that count its entries.
    struct location first_line;
    uint32_t caller, call_index; // If it is inlined.
    const struct function *function;
    bool is_inlined;
    bool is_called; // Its entries count as a call in the context above.
    // Its context is its caller's and one more site, unless the stack has that site too.
    bool extends_caller;
};

struct block_probe {
    uint32_t frame, slot;
};

struct block_range {
    uint32_t first, end;
};

struct probed_call {
    const struct name *callee;
    uint32_t frame;           // NO_CALL_PROBE for any other branch.
    struct location location; // Of the call target. The line has no discriminator.
};

#define NO_CALL_PROBE UINT32_MAX

// What does not depend on the stack.
struct probe_plan {
    const struct probe_table *table;
    struct frame_layout *frames;
    struct location *slots;
    struct block_probe *blocks; // By address.
    struct block_range *ranges; // For each range of the counts.
    struct probed_call *calls;  // For each branch.
    size_t call_count;
    struct arena arena;
};

struct probe_plan probe_plan_create(const struct symbolize_job *job);

// How often the frame was entered. `counts` has one for each of its lines.
static inline uint64_t frame_entries(const struct frame_layout *layout, const uint64_t *counts)
{
    uint64_t entries = 0;
    for (size_t i = layout->first_entry; i < layout->end_entry; i++)
        add_count(&entries, counts[i]);
    return entries;
}

// These three set the record's checksum too, but not its attributes.
void add_frame_lines(struct arena *arena, struct record *record, const struct probe_plan *plan, uint32_t frame,
                     const uint64_t *counts);
// No branch enters inlined code, so the frame's entries stand for the call.
void add_inlined_call(struct arena *arena, struct record *caller, const struct probe_plan *plan, uint32_t frame,
                      const uint64_t *counts);
void add_probed_call(struct arena *arena, struct record *caller, const struct probe_plan *plan, uint32_t branch,
                     uint64_t count);

// Gives the empty profile one record for each function, with the sum of its contexts.
void sum_probes_by_function(const struct symbolize_job *job, const struct probe_plan *plan, struct profile *profile);

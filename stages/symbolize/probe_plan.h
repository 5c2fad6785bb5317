// Which probes each range and branch counts, and how those counts go into records.
#pragma once

#include "stages/symbolize/job.h"

// A frame that ran lists all its probes, as lines. Their slots are the frame's places in the probe table.
struct frame_layout {
    uint32_t line_count;
    const struct function *function;
};

struct block_probe {
    uint32_t frame, slot;
};

struct block_range {
    uint32_t first, end;
};

struct probed_call {
    const struct probe *probe; // Null for any other branch.
    const struct name *callee;
};

// What does not depend on the stack.
struct probe_plan {
    const struct probe_table *table;
    struct frame_layout *frames;
    struct location *slots;
    struct block_probe *blocks; // By address.
    struct block_range *ranges; // For each range of the counts.
    struct probed_call *calls;  // For each branch.
    struct arena arena;
};

struct probe_plan probe_plan_create(const struct symbolize_job *job);

// How often the frame was entered. `counts` has one for each of its lines.
static inline uint64_t frame_entries(const struct probe_plan *plan, const struct probe_frame *frame,
                                     const uint64_t *counts)
{
    const struct location *slots = plan->slots + frame->first_probe;
    uint64_t entries = 0;
    for (size_t i = 0; i < plan->frames[frame->id].line_count && slots[i].line <= ENTRY_PROBE_INDEX; i++)
        if (slots[i].line == ENTRY_PROBE_INDEX)
            add_count(&entries, counts[i]);
    return entries;
}

// These three set the record's checksum too, but not its attributes.
void add_frame_lines(struct arena *arena, struct record *record, const struct probe_plan *plan,
                     const struct probe_frame *frame, const uint64_t *counts);
// No branch enters inlined code, so the frame's entries stand for the call.
void add_inlined_call(struct arena *arena, struct record *caller, const struct probe_frame *frame, uint64_t entries);
void add_probed_call(struct arena *arena, struct record *caller, struct probed_call call, uint64_t count);

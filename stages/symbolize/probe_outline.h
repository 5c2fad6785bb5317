// Probe counts on their way to the pre-inliner. A context gets only a node of the outline, and its counts go into a
// packed log. Once the pre-inliner has decided, the log is added up into the few records that are kept.
#pragma once

#include "stages/symbolize/context_walk.h"
#include "stages/symbolize/probe_plan.h"

struct probe_store;
struct probe_outliner;

// Takes the plan's arena. The store belongs to the new outline.
struct probe_store *probe_store_create(struct probe_plan *plan, int threads, struct outline **outline);
struct probe_outliner *probe_outliner_of(struct probe_store *store, int thread);
// Gives the empty profile one record for each function, with the sum of its contexts.
void probe_store_sum_functions(struct probe_store *store, struct profile *profile);

// Finds or adds the node of a frame in a context.
uint32_t outline_frame(struct probe_outliner *outliner, struct context_walk *walk, struct frames context,
                       const struct probe_frame *frame);
// For the node that was found last. `counts` has one for each of the frame's lines.
void outline_frame_lines(struct probe_outliner *outliner, uint32_t node, const struct probe_frame *frame,
                         const uint64_t *counts);
void outline_probed_call(struct probe_outliner *outliner, uint32_t node, uint32_t branch, uint64_t count);

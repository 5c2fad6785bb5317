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

// Finds or adds the node of `name` in a context. `caller` gets the node above it, which may be the root.
uint32_t outline_context(struct probe_outliner *outliner, const struct context_walk *walk, struct frames context,
                         const struct name *name, uint32_t *caller);
// The same for an inlined frame, below its caller's node.
uint32_t outline_inlinee(struct probe_outliner *outliner, uint32_t caller, uint32_t frame);
// `counts` has one for each of the frame's lines.
void outline_frame_lines(struct probe_outliner *outliner, uint32_t node, uint32_t caller, uint32_t frame,
                         const uint64_t *counts);
void outline_probed_call(struct probe_outliner *outliner, uint32_t node, uint32_t branch, uint64_t count);

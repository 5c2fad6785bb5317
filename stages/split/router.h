// Finds the wanted binaries that a sample touches, and hands it to the sink in each one's addresses. A router
// belongs to one thread, and works on one chunk at a time.
#pragma once

#include "stages/split/processes/processes.h"

struct router;

struct router *router_create(const struct wanted *wanted, const struct split_options *options,
                             const struct sample_sink *sink, int thread);
void router_destroy(struct router *router);

// The times of the samples that follow must be settled.
void router_begin(struct router *router, size_t trace, struct processes *processes);
// The sample's offsets are from `base`.
void router_take(struct router *router, const struct trace_sample *sample, const uint8_t *base);
// Delivers what is left, and adds the chunk's figures to the trace's.
void router_end(struct router *router);

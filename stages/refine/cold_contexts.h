// Shrinks a profile with contexts by cutting short, or dropping, those that have few samples.
#pragma once

#include "formats/sample/profile.h"

struct cold_context_options {
    uint64_t threshold; // A context with a smaller total is cold.
    bool merges;        // Add each cold context to that of its last `depth` frames.
    uint64_t depth;
    bool trims;           // Drop what is cold, even after merging.
    bool trims_only_base; // Unless merging: spare the contexts that have callers.
};

void reduce_cold_contexts(struct profile *profile, const struct cold_context_options *options);

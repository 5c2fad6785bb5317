// Decides, for the whole program at once, which calls the next build should inline. The contexts of all other calls
// are merged into their functions' own, which a compiler that sees one module at a time could not do.
#pragma once

#include "stages/refine/preinliner/code_sizes.h"
#include "stages/refine/preinliner/outline.h"

struct preinliner_options {
    bool uses_code_sizes; // Else a function's size is its number of lines.
    bool sorts_cycles;    // Within a cycle of calls, follow the heaviest ones.
    bool replays;         // Inline exactly what the profiled build did.
    int hot_threshold, cold_threshold;
    int previous_inlining_multiplier;
    int min_size_limit, max_size_limit, growth_limit;
};

// Calls up to `cold` are cold, and those from `top` on are as hot as can be.
struct call_heat {
    uint64_t cold, top;
};

// If there is an outline, it has the contexts, and the options must use code sizes. `sizes` may be null if they do not.
void preinline(struct profile *profile, struct outline *outline, const struct preinliner_options *options,
               const struct code_sizes *sizes, struct call_heat heat, int threads);

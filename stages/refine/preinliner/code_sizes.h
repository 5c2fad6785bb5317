// How many bytes of machine code a function has in the profiled binary, on its own and wherever it was inlined.
#pragma once

#include "formats/sample/profile.h"
#include "stages/program/probes.h"

// The functions that the samples touch, or that a profile names.
struct profiled_code {
    struct program *program;
    const struct function *const *functions;
    size_t function_count;
    const struct probe_table *probes; // Null with lines.
    // If not null, it has the contexts, and the profile has only their sum for each function.
    struct outline *outline;
};

// A function in its calling context.
struct call_path {
    const struct call_path *caller; // Null for the outermost.
    const struct name *name;
    struct location call_site; // In the caller.
};

struct code_sizes;

struct code_sizes *code_sizes_measure(const struct profiled_code *code, int threads);
void code_sizes_destroy(struct code_sizes *sizes);

// The size of the copy whose inlined callers match most of the path.
uint32_t code_size_in(const struct code_sizes *sizes, const struct call_path *path);

// Sibling contexts are visited in the order of this number, as llvm-profgen's decisions depend on it.
static inline uint64_t sibling_order(struct location call_site, const struct name *name)
{
    enum { LOCATION_FACTOR = 33 };
    return name->guid + LOCATION_FACTOR * ((uint64_t)call_site.discriminator << 32 | call_site.line);
}

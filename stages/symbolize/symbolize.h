// From counts of addresses to a profile of functions, by lines or by probes, flat or with calling contexts.
#pragma once

#include "formats/counts/text_counts.h"
#include "formats/sample/profile.h"
#include "stages/program/probes.h"
#include "stages/refine/preinliner/outline.h"

// Negative limits are none.
struct symbolize_options {
    int recursion_limit; // The longest cycle of calls that is folded.
    int context_depth, address_depth;
    bool infers_missing_frames;
    uint64_t search_depth; // The most tail jumps that are inferred in a row.
    bool fills_all_functions;
    bool updates_totals;
    bool forces_flow_sensitive; // Keep discriminators whole, although the binary does not say to.
    bool may_outline;           // The contexts are bound for the pre-inliner.
};

// The counts that a profile is made from.
struct chosen_counts {
    const struct counts *counts;
    const text_blocks *named_contexts;
    struct counts_use use;
};

// How much of the executed code a profile holds.
struct coverage {
    double executed_bytes;
    double described; // The share that has lines or probes.
    double unplaced;  // The share that has lines but no context, because a call on the way to it has no debug info.
};

// The code that a profile is about.
struct sampled_code {
    MAP(const struct function *, bool) seen;
    VECTOR(const struct function *) functions;
    const struct probe_table *probes; // Null with lines.
    struct coverage coverage;
    struct outline *outline; // If not null, it has the contexts, and the profile only their sum for each function.
};

// Each fills a zeroed `code`, which must be freed even after a failure. The first needs an empty profile.
bool symbolize(struct program *program, const struct chosen_counts *chosen, const struct symbolize_options *options,
               int threads, struct profile *profile, struct sampled_code *code, struct error *error);
bool sampled_code_of_profile(struct program *program, const struct profile *profile, struct sampled_code *code,
                             struct error *error);
void sampled_code_free(struct sampled_code *code);

// Groups the counts by context as llvm-profgen's unsymbolized text does. Addresses in contexts are less `base`.
void group_by_context(struct program *program, const struct chosen_counts *chosen,
                      const struct symbolize_options *options, uint64_t base, text_blocks *blocks);

// Lists every function of the program in the profile's symbol list, the one with the least code last.
void list_symbols(struct program *program, struct profile *profile);

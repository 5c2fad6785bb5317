// All that happens to a profile between symbolizing and encoding.
#pragma once

#include "formats/sample/summary.h"
#include "stages/refine/density.h"
#include "stages/refine/preinliner/preinliner.h"

// A count that parts hot from warm, or warm from cold: given outright, or read off the profile's summary.
struct count_threshold {
    int cutoff; // In millionths of the total.
    bool is_fixed;
    uint64_t count;
};

static inline uint64_t threshold_count(const struct summary *summary, const struct count_threshold *threshold)
{
    return threshold->is_fixed ? threshold->count : summary_count_at(summary, (uint64_t)threshold->cutoff);
}

enum cold_merging { MERGE_COLD_UNLESS_PREINLINING, MERGE_COLD_NEVER, MERGE_COLD_ALWAYS };

struct refine_options {
    struct count_threshold hot, cold;
    bool trims_cold;
    bool marks_all_preinlined; // For profiles without contexts.

    bool preinlines;
    struct preinliner_options preinliner;
    enum cold_merging cold_merging;
    uint64_t cold_context_depth;
    bool nests;
    bool copies_inlinees_to_base;

    int density_cutoff;
    double density_threshold;
    bool shows_density;
};

// Whether an outline of the contexts will do in place of their records.
static inline bool refine_takes_outline(const struct refine_options *options)
{
    return options->preinlines && options->preinliner.uses_code_sizes;
}

// `code` is read only to pre-inline a profile with contexts.
bool refine_profile(struct profile *profile, const struct refine_options *options, const struct profiled_code *code,
                    int threads, struct density *density, struct error *error);

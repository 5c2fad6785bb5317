// How alike two profiles are, by llvm-profdata's measures. Both must be of one name pool.
#pragma once

#include "formats/sample/listing.h"

// The lines of a record and of all its inlinees.
struct line_statistics {
    uint64_t sum, max;
    uint64_t hot_count; // Of lines with at least the hot count.
};

struct line_statistics line_statistics_of(const struct record *record, uint64_t hot);

// How many things each profile has, and how many of them both have.
struct shared_tally {
    uint64_t base, test, both;
};

// One function or context, or the sum of all.
struct sample_overlap {
    uint64_t base, test;
    uint64_t only_base, only_test; // On lines that the other profile lacks.
    uint64_t lesser, greater;      // The sums, line by line, of the smaller and of the larger count.
    struct shared_tally hot_lines;
    double similarity; // From 0 to 1. It compares shares of the counts, so their scale does not matter.
};

struct function_overlap {
    struct sample_overlap samples;
    uint64_t test_max;
    bool is_in_base, is_hot_in_base;
};

struct profile_overlap {
    struct sample_overlap samples;
    struct shared_tally functions, hot_functions;
    struct function_overlap *by_test_node; // Zeros for placeholders. The caller frees it.
};

struct overlap_side {
    const struct listing *listing;
    uint64_t hot; // The least hot count.
};

// Either both profiles have hashed names, or neither.
struct profile_overlap profiles_overlap(struct overlap_side base, struct overlap_side test, int threads);

// The similarity that is left when inlinees and contexts are added to their functions. Zero if only one has probes.
double profile_flat_overlap(const struct profile *base, const struct profile *test, int threads);

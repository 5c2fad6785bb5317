// The distribution of a profile's counts, from which compilers and the refine stage take "hot" and "cold".
#pragma once

#include "formats/sample/profile.h"

enum { SUMMARY_CUTOFF_COUNT = 16, SUMMARY_SCALE = 1000000 };

// The `count_number` largest counts, the least of which is `min_count`, make up `cutoff` millionths of the total.
struct summary_entry {
    uint32_t cutoff;
    uint64_t min_count, count_number;
};

struct summary {
    uint64_t total, max_count, max_head, count_number, function_number;
    struct summary_entry entries[SUMMARY_CUTOFF_COUNT];
};

// With `merge_contexts`, the contexts of one function are added up first, which is what files store.
struct summary summary_compute(const struct profile *profile, bool merge_contexts, int threads);

// The `min_count` of the first entry that reaches `cutoff`, or of the last.
uint64_t summary_count_at(const struct summary *summary, uint64_t cutoff);

struct frequency {
    uint64_t count, number;
};

// A profile's counts, and a walk through them from the largest down.
struct distribution {
    struct summary summary; // Without its entries.
    VECTOR(struct frequency) frequencies;
    size_t taken;
    uint64_t sum;
    struct summary_entry reached;
};

struct distribution distribution_compute(const struct profile *profile, bool merge_contexts, int threads);
// Walks on until the counts make up `cutoff / scale` of the total, so ask in rising order.
struct summary_entry distribution_reach(struct distribution *counts, uint32_t cutoff, uint32_t scale);
void distribution_free(struct distribution *counts);

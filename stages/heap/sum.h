// Adding heap profiles up. Everything keeps the order in which it first appeared, so a sum does not depend on how a
// sequence of profiles was grouped.
#pragma once

#include "formats/memprof/heap_profile.h"

// Moves all of `from` behind what `into` has, and combines no sites. Leaves `from` empty.
void heap_profile_append(struct heap_profile *into, struct heap_profile *from);

struct site_key {
    uint32_t function, stack;
};

struct callee_key {
    uint64_t call, guid;
};

// A profile with one site for each function and call stack. All zeros is an empty sum.
struct heap_sum {
    struct heap_profile profile;
    MAP(struct site_key, bool) allocations, calls; // In the order of the profile's.
    MAP(struct callee_key, bool) callees;
    uint32_t saturated; // The fields that stuck at their limit.
};

// Counts `addend` `weight` times, and leaves it empty.
void heap_sum_add(struct heap_sum *sum, struct heap_profile *addend, uint64_t weight);
// Leaves the total in the first, and the others empty.
void heap_sums_join(struct heap_sum *sums, size_t count, int threads);
void heap_sum_free(struct heap_sum *sum);

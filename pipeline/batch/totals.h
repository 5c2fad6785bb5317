// The sum of the counts of each binary, to which any thread may add without waiting. A binary gets another trie only
// when all that it has are in use, so memory follows the contention and not the number of threads.
#pragma once

#include <stdatomic.h>

#include "stages/unwind/trie.h"

struct totals {
    size_t binary_count, tries_per_binary;
    struct trie **tries; // By binary. Most are null.
    atomic_bool *is_in_use;
};

// At most `threads` may add at once.
struct totals totals_create(size_t binary_count, int threads);
void totals_free(struct totals *totals);

// Takes the counts over, and leaves them all zeros.
void totals_add(struct totals *totals, size_t binary, struct counts *counts, uint64_t weight);

// These two are for when all has been added. The first is a measure of the work that the counts will make, and zero
// if the binary has none; the second takes them out.
uint64_t totals_size(const struct totals *totals, size_t binary);
struct counts totals_take(struct totals *totals, size_t binary, int threads);

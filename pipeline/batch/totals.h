// The sum of one binary's counts, to which any thread may add without waiting. There is only one sum, whatever the
// number of threads, so its memory stops growing when the traces stop bringing new stacks.
#pragma once

#include "formats/counts/counts_sum.h"

// All zeros is empty.
struct total {
    struct counts_sum *_Atomic sum; // Null also while a thread is adding to it.
};

// Takes the counts over, and leaves them all zeros.
void total_add(struct total *total, struct counts *counts, uint64_t weight);

// These are for when all has been added.
static inline bool total_is_empty(const struct total *total)
{
    return !total->sum;
}

// Neither may be asked of an empty total. The first gives about the bytes that the counts take.
uint64_t total_size(const struct total *total);
struct counts total_take(struct total *total);

void total_free(struct total *total);

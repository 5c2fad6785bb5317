// Adds counts up. They are sorted already, so two merge in one pass; and only those of like size are merged, so that
// many small ones do not each copy a large sum.
#pragma once

#include "formats/counts/counts.h"

// All zeros is empty.
struct counts_sum {
    VECTOR(struct counts) parts; // Each is more than twice the size of the next.
};

// Takes over the counts, with their account, and leaves them all zeros.
void counts_sum_add(struct counts_sum *sum, struct counts *counts, uint64_t weight);
// Leaves `other` empty.
void counts_sum_join(struct counts_sum *sum, struct counts_sum *other);
// Something must have been added. Leaves the sum empty.
struct counts counts_sum_take(struct counts_sum *sum);

// About the bytes that it holds.
size_t counts_sum_size(const struct counts_sum *sum);
void counts_sum_free(struct counts_sum *sum);

#include "pipeline/batch/totals.h"

#include <stdatomic.h>

// The smaller goes into the larger, whose large parts then stay as they are.
static struct counts_sum *join(struct counts_sum *one, struct counts_sum *other)
{
    if (counts_sum_size(one) < counts_sum_size(other))
        return join(other, one);
    counts_sum_join(one, other);
    free(other);
    return one;
}

// A thread takes the sum out to add to it. One that finds none starts another, and whoever comes back to find the
// place taken joins the two.
void total_add(struct total *total, struct counts *counts, uint64_t weight)
{
    struct counts_sum *own = allocate_zeroed(struct counts_sum, 1);
    counts_sum_add(own, counts, weight);
    for (struct counts_sum *found = NULL; !atomic_compare_exchange_strong(&total->sum, &found, own); found = NULL) {
        found = atomic_exchange(&total->sum, NULL);
        if (found)
            own = join(found, own);
    }
}

uint64_t total_size(const struct total *total)
{
    return counts_sum_size(total->sum);
}

struct counts total_take(struct total *total)
{
    struct counts counts = counts_sum_take(total->sum);
    total_free(total);
    return counts;
}

void total_free(struct total *total)
{
    struct counts_sum *sum = atomic_exchange(&total->sum, NULL);
    if (sum)
        counts_sum_free(sum);
    free(sum);
}

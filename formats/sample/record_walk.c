#include "formats/sample/record_walk.h"

#include "base/sort.h"

static bool target_is_hotter(const struct named_count *left, const struct named_count *right)
{
    return left->count > right->count;
}

DEFINE_SORT(sort_targets, struct named_count, target_is_hotter)

void named_counts_sort_hottest(named_count_list list, named_counts *sorted)
{
    sorted->count = 0;
    vector_append(sorted, list.items, list.count);
    sort_targets(sorted->items, sorted->count);
}

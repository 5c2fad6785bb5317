#include "formats/counts/counts.h"

#include "base/sort.h"

static inline bool entry_before(const struct counted_pair *left, const struct counted_pair *right)
{
    return pair_before(left->pair, right->pair);
}

DEFINE_SORT(sort_entries, struct counted_pair, entry_before)

void pair_list_settle(pair_list *list)
{
    sort_entries(list->items, list->count);
    size_t distinct = 0;
    for (size_t i = 0; i < list->count; i++)
        if (distinct && pairs_equal(list->items[distinct - 1].pair, list->items[i].pair))
            add_count(&list->items[distinct - 1].count, list->items[i].count);
        else
            list->items[distinct++] = list->items[i];
    list->count = distinct;
}

void counts_free(struct counts *counts)
{
    vector_free(&counts->stacks);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        vector_free(&counts->by_kind[kind].pairs);
        vector_free(&counts->by_kind[kind].tallies);
        free(counts->by_kind[kind].first_tally);
    }
    vector_free(&counts->addresses);
    *counts = (struct counts){0};
}

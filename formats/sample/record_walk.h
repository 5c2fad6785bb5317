// For writers that go through a record line by line.
#pragma once

#include "formats/sample/profile.h"

typedef VECTOR(struct named_count) named_counts;

// The entries of a list that are at `location`. `*next` moves past them, so ask in rising order.
static inline named_count_list named_counts_at(const named_count_list *list, struct location location, size_t *next)
{
    while (*next < list->count && location_order(list->items[*next].location) < location_order(location))
        ++*next;
    size_t first = *next;
    while (*next < list->count && location_order(list->items[*next].location) == location_order(location))
        ++*next;
    return (named_count_list){.items = first < *next ? &list->items[first] : NULL, .count = (uint32_t)(*next - first)};
}

// Makes `sorted` a copy of the list, by falling count.
void named_counts_sort_hottest(named_count_list list, named_counts *sorted);

// As named_counts_at for the call targets, but by falling count and then by name. They may be put in `room`.
static inline named_count_list record_hottest_targets(const struct record *record, struct location location,
                                                      size_t *next, named_counts *room)
{
    named_count_list targets = named_counts_at(&record->targets, location, next);
    if (targets.count > 1) {
        named_counts_sort_hottest(targets, room);
        targets.items = room->items;
    }
    return targets;
}

// For a walk that is about to go through the record and its inlinees, which lie anywhere in memory.
static inline void record_prefetch_parts(const struct record *record)
{
    for (size_t i = 0; i < record->targets.count; i++)
        name_prefetch(record->targets.items[i].name);
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct record *inlinee = record->inlinees.items[i].record;
        name_prefetch(record->inlinees.items[i].name);
        __builtin_prefetch(inlinee->lines.items);
        __builtin_prefetch(inlinee->targets.items);
        __builtin_prefetch(inlinee->inlinees.items);
        __builtin_prefetch(&inlinee->extras);
        __builtin_prefetch(inlinee);
    }
}

// An empty list if the record has none.
static inline const named_count_list *record_vtables(const struct record *record)
{
    static const named_count_list none;
    return record->extras ? &record->extras->vtables : &none;
}

// Whether no later entry has this one's location.
static inline bool callee_ends_place(const callee_list *list, size_t index)
{
    return index + 1 == list->count ||
           location_order(list->items[index + 1].location) != location_order(list->items[index].location);
}

// How often each edge ran under each node. A large program has millions of counters, most of them raised only once or
// twice, and a hash table of them would miss the cache each time. So increments are appended to one of some lists, by
// their hash, and a list is added up only when it is full: on its own it fits the cache.
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

struct counter {
    uint32_t node, edge;
    uint64_t count;
};

enum { COUNTER_LIST_BITS = 7, COUNTER_LIST_COUNT = 1 << COUNTER_LIST_BITS };

// One node and edge may be in it more than once.
typedef VECTOR(struct counter) counter_list;

// All zeros is empty.
struct counters {
    counter_list lists[COUNTER_LIST_COUNT];
};

static inline uint64_t counter_hash(struct counter counter)
{
    return counter.node * GOLDEN_FACTOR + counter.edge * UINT64_C(0xd6e8feb86659fd93);
}

void counter_list_make_room(counter_list *list);

// The count must not be zero.
static inline void counters_add(struct counters *counters, struct counter increment)
{
    enum { AHEAD = 8 };
    counter_list *list = &counters->lists[counter_hash(increment) >> (64 - COUNTER_LIST_BITS)];
    if (UNLIKELY(list->count == list->capacity))
        counter_list_make_room(list);
    // There are more lists than a processor follows by itself.
    __builtin_prefetch(&list->items[MIN(list->count + AHEAD, list->capacity)], 1);
    list->items[list->count++] = increment;
}

void counters_free(struct counters *counters);

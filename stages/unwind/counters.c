#include "stages/unwind/counters.h"

enum { HASH_BITS = 64, SHORTEST_TO_ADD_UP = 2048, SLOTS_PER_COUNTER = 4 };

static void add_up(counter_list *list)
{
    if (list->count >= UINT32_MAX)
        memory_exhausted();
    unsigned slot_bits = HASH_BITS - (unsigned)__builtin_clzll(list->count * SLOTS_PER_COUNTER - 1);
    size_t last_slot = ((size_t)1 << slot_bits) - 1;
    uint32_t *slots = allocate_zeroed(uint32_t, last_slot + 1); // Indexes plus one.
    struct counter *items = list->items;
    uint32_t distinct = 0;
    for (size_t i = 0, count = list->count; i < count; i++) {
        struct counter counter = items[i];
        // A free slot then looks like a match: which of the two comes cannot be predicted.
        items[distinct] = (struct counter){counter.node, counter.edge, 0};
        size_t at = counter_hash(counter) << COUNTER_LIST_BITS >> (HASH_BITS - slot_bits);
        for (;; at = (at + 1) & last_slot) {
            uint32_t index = (uint32_t)pick_without_jump(slots[at], slots[at] - 1, distinct);
            if ((items[index].node ^ counter.node) | (items[index].edge ^ counter.edge))
                continue;
            slots[at] = index + 1;
            add_count(&items[index].count, counter.count);
            distinct += index == distinct;
            break;
        }
    }
    list->count = distinct;
    free(slots);
}

void counter_list_make_room(counter_list *list)
{
    if (list->count >= SHORTEST_TO_ADD_UP)
        add_up(list);
    vector_reserve(list, MAX(list->count, 1));
}

void counters_free(struct counters *counters)
{
    for (size_t i = 0; i < COUNTER_LIST_COUNT; i++)
        vector_free(&counters->lists[i]);
}

// Puts the counters of all tries in the order of the counts, and adds up the equal ones.
#pragma once

#include "stages/combine/order.h"

// One trie on its way into the counts.
struct part {
    struct trie *trie;
    struct ordered_items lists[LIST_COUNT];
};

// The counts must have their stacks and pairs, and the parts their places among them. Overwrites the counters.
void combine_tallies(const struct part *parts, size_t part_count, int threads, struct counts *counts);

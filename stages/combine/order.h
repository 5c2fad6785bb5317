// The canonical order of one trie's stacks, ranges and branches, as lists that can be merged with another trie's.
#pragma once

#include "stages/unwind/trie.h"

// The lists of pairs come first, by their enum pair_kind.
enum { LIST_OF_STACKS = PAIR_KIND_COUNT, LIST_COUNT };

#define UNLISTED UINT32_MAX

// Stacks are listed in preorder, each as {~depth, call address}, or {~0, its index} for a root. Of the heads of two
// such lists, the deeper one comes first, and at one depth the lower address: so they merge as sorted pairs do.
struct key_list {
    struct address_pair *keys;
    size_t count;
};

static inline uint32_t depth_of_key(struct address_pair key)
{
    return (uint32_t)~key.from;
}

struct ordered_items {
    struct key_list list;
    uint32_t *places; // For each edge or node of the trie: its place in the list, or UNLISTED.
    size_t item_count;
};

struct ordered_items order_pairs(const struct trie *trie, enum pair_kind kind);
// Lists the roots and the nodes with something at or below them. `sizes` is 1 for each node with a tally and 0 for
// the others, and is overwritten.
struct ordered_items order_stacks(const struct trie *trie, uint32_t *sizes);

// A new list of what is in either.
struct key_list merge_key_lists(struct key_list left, struct key_list right);
// Changes the places to those in `merged`, or to what `renumbered`, if not null, has at those. Frees the own list.
void place_within(struct ordered_items *items, struct key_list merged, const uint32_t *renumbered);

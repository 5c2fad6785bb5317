// Counts while they are being gathered: a trie of call addresses, and how often each edge ran under each of its
// stacks. A trie belongs to one thread at a time. Its ids follow the order of arrival; stages/combine makes the
// canonical form.
#pragma once

#include "base/map.h"
#include "formats/counts/counts_sum.h"
#include "stages/unwind/counters.h"

// A taken branch and the range that led up to it, which run under one stack and so share a counter.
struct edge {
    struct address_pair pairs[PAIR_KIND_COUNT]; // Either may be NO_PAIR.
};

#define NO_PAIR ((struct address_pair){ADDRESS_OUTSIDE, ADDRESS_OUTSIDE})

static inline bool is_pair(struct address_pair pair)
{
    return pair.from != ADDRESS_OUTSIDE || pair.to != ADDRESS_OUTSIDE;
}

struct trie_node {
    uint64_t call_address;
    uint32_t parent;
    uint32_t path_hash;
};

struct child_slot {
    uint64_t call_address;
    uint32_t parent;
    uint32_t node; // Zero, which is a root, in a free slot.
};

struct trie {
    VECTOR(struct trie_node) nodes; // The roots first, and each node after its parent.
    struct child_slot *children;
    size_t child_mask;

    VECTOR(struct edge) edges; // Two may be equal.
    MAP(struct edge, uint32_t) edges_of_pairs;

    struct counters counters;

    MAP(uint64_t, uint64_t) addresses;
    struct sample_account account;

    struct counts_sum added; // Counts that came whole, which it is faster to merge than to take apart.
};

struct trie *trie_create(void);
void trie_destroy(struct trie *trie);

// A node's slot depends on its whole path and on no id, so the slots of a stack can all be fetched at once, before
// any of them is read. A root's hash is its index.
static inline uint32_t path_hash(uint32_t parent_hash, uint64_t call_address)
{
    return (uint32_t)mix_bits(((uint64_t)parent_hash << 32) + call_address);
}

static inline void trie_prefetch_child(const struct trie *trie, uint32_t hash)
{
    __builtin_prefetch(&trie->children[hash & trie->child_mask]);
}

uint32_t trie_add_child(struct trie *trie, struct trie_node child);

// The id of a node, which is made if need be.
static inline uint32_t trie_child(struct trie *trie, struct trie_node child)
{
    for (size_t at = child.path_hash;; at++) {
        const struct child_slot *slot = &trie->children[at & trie->child_mask];
        if (!slot->node)
            return trie_add_child(trie, child);
        if (slot->call_address == child.call_address && slot->parent == child.parent)
            return slot->node;
    }
}

// An edge must get a count before the trie is combined if it has a pair, and none if it has not.
uint32_t trie_add_edge(struct trie *trie, struct edge edge);

void trie_count_pair(struct trie *trie, uint32_t node, enum pair_kind kind, struct address_pair pair, uint64_t count);
void trie_count_address(struct trie *trie, uint64_t address, uint64_t count);
// The node for a call made under `parent`.
uint32_t trie_push(struct trie *trie, uint32_t parent, uint64_t call_address);

// Adds `weight` times the counts and their account. Takes them over, and leaves them all zeros.
void trie_add_counts(struct trie *trie, struct counts *counts, uint64_t weight);

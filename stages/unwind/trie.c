#include "stages/unwind/trie.h"

enum { FIRST_CHILD_SLOTS = 64, FIRST_COUNTER_BITS = 9, HASH_BITS = 64, PREFETCH_DISTANCE = 16, COUNTERS_AHEAD = 64 };

struct trie *trie_create(void)
{
    struct trie *trie = allocate_zeroed(struct trie, 1);
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        vector_push(&trie->nodes, (struct trie_node){.parent = root, .path_hash = root});
    trie->children = allocate_zeroed(struct child_slot, FIRST_CHILD_SLOTS);
    trie->child_mask = FIRST_CHILD_SLOTS - 1;
    trie->counter_slots = (size_t)1 << FIRST_COUNTER_BITS;
    trie->counter_shift = HASH_BITS - FIRST_COUNTER_BITS;
    trie->counters = allocate_zeroed(struct trie_counter, trie->counter_slots);
    return trie;
}

void trie_destroy(struct trie *trie)
{
    if (!trie)
        return;
    vector_free(&trie->nodes);
    free(trie->children);
    vector_free(&trie->edges);
    map_free(&trie->edges_of_pairs);
    free(trie->counters);
    map_free(&trie->addresses);
    free(trie);
}

static void index_node(struct trie *trie, size_t id)
{
    const struct trie_node *node = &trie->nodes.items[id];
    size_t at = node->path_hash & trie->child_mask;
    while (trie->children[at].node)
        at = (at + 1) & trie->child_mask;
    trie->children[at] = (struct child_slot){node->call_address, node->parent, (uint32_t)id};
}

static void grow_children(struct trie *trie)
{
    free(trie->children);
    trie->child_mask = trie->child_mask * 2 + 1;
    trie->children = allocate_zeroed(struct child_slot, trie->child_mask + 1);
    for (size_t id = ROOT_COUNT; id < trie->nodes.count; id++) {
        if (id + PREFETCH_DISTANCE < trie->nodes.count)
            trie_prefetch_child(trie, trie->nodes.items[id + PREFETCH_DISTANCE].path_hash);
        index_node(trie, id);
    }
}

uint32_t trie_add_child(struct trie *trie, struct trie_node child)
{
    size_t id = trie->nodes.count;
    if (id == UINT32_MAX)
        memory_exhausted();
    if (id > trie->child_mask / 2)
        grow_children(trie);
    vector_push(&trie->nodes, child);
    index_node(trie, id);
    return (uint32_t)id;
}

uint32_t trie_push(struct trie *trie, uint32_t parent, uint64_t call_address)
{
    uint32_t hash = path_hash(trie->nodes.items[parent].path_hash, call_address);
    return trie_child(trie, (struct trie_node){call_address, parent, hash});
}

uint32_t trie_add_edge(struct trie *trie, struct edge edge)
{
    if (trie->edges.count == UINT32_MAX)
        memory_exhausted();
    vector_push(&trie->edges, edge);
    return (uint32_t)trie->edges.count - 1;
}

// The top bits of the hash, so that a growing table is copied from start to end.
static inline size_t home_of(struct trie_counter counter, unsigned shift)
{
    return (counter.node * UINT64_C(0x9e3779b97f4a7c15) + counter.edge * UINT64_C(0xd6e8feb86659fd93)) >> shift;
}

// Returns whether the counter is new.
static inline bool apply(const struct trie *trie, struct trie_counter increment)
{
    for (size_t at = home_of(increment, trie->counter_shift);; at = (at + 1) & (trie->counter_slots - 1)) {
        struct trie_counter *slot = &trie->counters[at];
        uint64_t before = slot->count;
        // One test for a free slot and a match: which of the two it is cannot be predicted.
        if (((slot->node ^ increment.node) | (slot->edge ^ increment.edge)) * (before != 0) == 0) {
            *slot = (struct trie_counter){increment.node, increment.edge, saturating_add(before, increment.count)};
            return before == 0;
        }
    }
}

static void grow_counters(struct trie *trie)
{
    struct trie_counter *old = trie->counters;
    size_t old_slots = trie->counter_slots;
    size_t used = trie_pack_counters(trie);
    trie->counter_slots = old_slots * 2;
    trie->counter_shift--;
    trie->counters = allocate_zeroed(struct trie_counter, trie->counter_slots);
    for (size_t i = 0; i < used; i++)
        apply(trie, old[i]);
    free(old);
}

size_t trie_pack_counters(struct trie *trie)
{
    size_t used = 0;
    for (size_t i = 0; i < trie->counter_slots; i++) {
        struct trie_counter counter = trie->counters[i];
        trie->counters[used] = counter;
        used += counter.count != 0;
    }
    return used;
}

void trie_count_all(struct trie *trie, const struct trie_counter *increments, size_t count)
{
    while (trie->counters_used + count > trie->counter_slots / 2)
        grow_counters(trie);
    size_t added = 0;
    for (size_t i = 0; i < count + COUNTERS_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(&trie->counters[home_of(increments[i], trie->counter_shift)], 1);
        if (i >= COUNTERS_AHEAD)
            added += apply(trie, increments[i - COUNTERS_AHEAD]);
    }
    trie->counters_used += added;
}

void trie_flush(struct trie *trie)
{
    trie_count_all(trie, trie->queue, trie->queued);
    trie->queued = 0;
}

static uint32_t edge_of_pair(struct trie *trie, enum pair_kind kind, struct address_pair pair)
{
    struct edge edge = {{NO_PAIR, NO_PAIR}};
    edge.pairs[kind] = pair;
    size_t known_count = trie->edges_of_pairs.count;
    uint32_t *id = map_value(&trie->edges_of_pairs, &edge);
    if (trie->edges_of_pairs.count > known_count)
        *id = trie_add_edge(trie, edge);
    return *id;
}

void trie_count_pair(struct trie *trie, uint32_t node, enum pair_kind kind, struct address_pair pair, uint64_t count)
{
    trie_count(trie, (struct trie_counter){node, edge_of_pair(trie, kind, pair), count});
}

void trie_count_address(struct trie *trie, uint64_t address, uint64_t count)
{
    add_count(map_value(&trie->addresses, &address), count);
}

static void add_pair_counts(struct trie *trie, const struct counts *counts, enum pair_kind kind, const uint32_t *nodes,
                            uint64_t weight)
{
    const struct pair_counts *source = &counts->by_kind[kind];
    uint32_t *edges = allocate(uint32_t, source->pairs.count);
    for (size_t i = 0; i < source->pairs.count; i++)
        edges[i] = edge_of_pair(trie, kind, source->pairs.items[i]);
    for (size_t stack = 0; stack < counts->stacks.count; stack++)
        for (size_t i = source->first_tally[stack]; i < source->first_tally[stack + 1]; i++) {
            struct tally tally = source->tallies.items[i];
            trie_count(
                trie, (struct trie_counter){nodes[stack], edges[tally.pair], saturating_multiply(tally.count, weight)});
        }
    free(edges);
}

void trie_add_counts(struct trie *trie, const struct counts *counts, uint64_t weight)
{
    uint32_t *nodes = allocate(uint32_t, counts->stacks.count);
    for (uint32_t i = 0; i < counts->stacks.count; i++) {
        struct stack stack = counts->stacks.items[i];
        nodes[i] = i < ROOT_COUNT ? i : trie_push(trie, nodes[stack.parent], stack.call_address);
    }
    add_pair_counts(trie, counts, PAIR_RANGE, nodes, weight);
    add_pair_counts(trie, counts, PAIR_BRANCH, nodes, weight);
    free(nodes);
    for (size_t i = 0; i < counts->addresses.count; i++) {
        struct address_count sampled = counts->addresses.items[i];
        trie_count_address(trie, sampled.address, saturating_multiply(sampled.count, weight));
    }
    sample_account_add(&trie->account, &counts->account, weight);
}

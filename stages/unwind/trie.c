#include "stages/unwind/trie.h"

enum { FIRST_CHILD_SLOTS = 64, PREFETCH_DISTANCE = 16 };

struct trie *trie_create(void)
{
    struct trie *trie = allocate_zeroed(struct trie, 1);
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        vector_push(&trie->nodes, (struct trie_node){.parent = root, .path_hash = root});
    trie->children = allocate_zeroed(struct child_slot, FIRST_CHILD_SLOTS);
    trie->child_mask = FIRST_CHILD_SLOTS - 1;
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
    counters_free(&trie->counters);
    map_free(&trie->addresses);
    counts_sum_free(&trie->added);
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
    counters_add(&trie->counters, (struct counter){node, edge_of_pair(trie, kind, pair), count});
}

void trie_count_address(struct trie *trie, uint64_t address, uint64_t count)
{
    add_count(map_value(&trie->addresses, &address), count);
}

void trie_add_counts(struct trie *trie, struct counts *counts, uint64_t weight)
{
    counts_sum_add(&trie->added, counts, weight);
}

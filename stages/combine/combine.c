#include "stages/combine/combine.h"

#include "base/sort.h"
#include "stages/combine/tallies.h"

struct combination {
    struct part *parts;
    size_t part_count;
    int threads;
    struct counts counts;
};

static void order_part(struct part *part)
{
    struct trie *trie = part->trie;
    free(trie->children);
    trie->children = NULL;
    for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++)
        part->lists[kind] = order_pairs(trie, kind);
    vector_free(&trie->edges);
    map_free(&trie->edges_of_pairs);

    uint32_t *has_tallies = allocate_zeroed(uint32_t, trie->nodes.count);
    for (size_t list = 0; list < COUNTER_LIST_COUNT; list++)
        for (size_t i = 0; i < trie->counters.lists[list].count; i++)
            has_tallies[trie->counters.lists[list].items[i].node] = 1;
    part->lists[LIST_OF_STACKS] = order_stacks(trie, has_tallies);
    free(has_tallies);
    vector_free(&trie->nodes);
}

// Halves the number of lists in each round.
static void merge_lists(const struct combination *work, struct key_list merged[LIST_COUNT])
{
    struct key_list(*lists)[LIST_COUNT] = memory_zeroed(work->part_count + 1, sizeof *lists);
    for (size_t part = 0; part < work->part_count; part++)
        for (size_t list = 0; list < LIST_COUNT; list++)
            lists[part][list] = work->parts[part].lists[list].list;
    for (size_t step = 1; step == 1 || step < work->part_count; step *= 2) {
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(work->threads)
        for (size_t list = LIST_COUNT; list > 0; list--)
            for (size_t part = 0; part < work->part_count; part += 2 * step) {
                struct key_list left = lists[part][list - 1];
                struct key_list right = lists[MIN(part + step, work->part_count)][list - 1];
                lists[part][list - 1] = merge_key_lists(left, right);
                if (step > 1) { // The first lists are the parts' own.
                    free(left.keys);
                    free(right.keys);
                }
            }
    }
    memcpy(merged, lists[0], sizeof *lists);
    free(lists);
}

// Returns the index that each listed stack gets: the roots move to the front.
static uint32_t *build_stacks(struct counts *counts, struct key_list list)
{
    uint32_t *indexes = allocate(uint32_t, list.count);
    struct stack *stacks = vector_extend(&counts->stacks, list.count);
    uint32_t next = ROOT_COUNT;
    for (size_t i = 0; i < list.count; i++) {
        uint32_t depth = depth_of_key(list.keys[i]);
        if (i == 0 || depth == 0) {
            indexes[i] = (uint32_t)list.keys[i].to;
            stacks[indexes[i]] = (struct stack){.parent = indexes[i]};
            continue;
        }
        uint32_t parent = indexes[i - 1];
        for (uint32_t above = depth_of_key(list.keys[i - 1]); above >= depth; above--)
            parent = stacks[parent].parent;
        indexes[i] = next;
        stacks[next++] = (struct stack){parent, list.keys[i].to};
    }
    return indexes;
}

// Gives every part the final ids of its stacks and pairs.
static void unite_lists(struct combination *work)
{
    struct key_list merged[LIST_COUNT];
    merge_lists(work, merged);
    uint32_t *indexes = build_stacks(&work->counts, merged[LIST_OF_STACKS]);
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(work->threads)
    for (size_t list = LIST_COUNT; list > 0; list--)
        for (size_t part = 0; part < work->part_count; part++)
            place_within(&work->parts[part].lists[list - 1], merged[list - 1],
                         list - 1 == LIST_OF_STACKS ? indexes : NULL);
    free(indexes);
    free(merged[LIST_OF_STACKS].keys);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        work->counts.by_kind[kind].pairs.items = merged[kind].keys;
        work->counts.by_kind[kind].pairs.count = work->counts.by_kind[kind].pairs.capacity = merged[kind].count;
    }
}

static void free_part(struct part *part)
{
    trie_destroy(part->trie);
    for (size_t list = 0; list < LIST_COUNT; list++)
        free(part->lists[list].places);
}

static inline bool address_before(const struct address_count *left, const struct address_count *right)
{
    return left->address < right->address;
}

DEFINE_SORT(sort_addresses, struct address_count, address_before)

static void add_up_addresses(struct combination *work)
{
    struct trie *first = work->parts[0].trie;
    for (size_t part = 1; part < work->part_count; part++) {
        const struct trie *trie = work->parts[part].trie;
        for (size_t i = 0; i < trie->addresses.count; i++)
            trie_count_address(first, trie->addresses.entries[i].key, trie->addresses.entries[i].value);
    }
    for (size_t i = 0; i < first->addresses.count; i++)
        vector_push(&work->counts.addresses,
                    (struct address_count){first->addresses.entries[i].key, first->addresses.entries[i].value});
    sort_addresses(work->counts.addresses.items, work->counts.addresses.count);
}

// Halves the number of sums in each round.
static void add_whole_counts(struct combination *work)
{
    struct part *parts = work->parts;
    counts_sum_add(&parts[0].trie->added, &work->counts, 1);
    for (size_t step = 1; step < work->part_count; step *= 2) {
#pragma omp parallel for schedule(dynamic) num_threads(work->threads)
        for (size_t part = step; part < work->part_count; part += 2 * step)
            counts_sum_join(&parts[part - step].trie->added, &parts[part].trie->added);
    }
    work->counts = counts_sum_take(&parts[0].trie->added);
}

struct counts combine_tries(struct trie *const *tries, size_t trie_count, int threads)
{
    struct combination work = {.parts = allocate_zeroed(struct part, trie_count), .threads = threads};
    for (size_t i = 0; i < trie_count; i++)
        if (tries[i]) {
            work.parts[work.part_count++].trie = tries[i];
            sample_account_add(&work.counts.account, &tries[i]->account, 1);
        }
    if (work.part_count == 0)
        work.parts[work.part_count++].trie = trie_create();
    add_up_addresses(&work);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (size_t part = 0; part < work.part_count; part++)
        order_part(&work.parts[part]);
    unite_lists(&work);
    combine_tallies(work.parts, work.part_count, threads, &work.counts);
    add_whole_counts(&work);
    for (size_t part = 0; part < work.part_count; part++)
        free_part(&work.parts[part]);
    free(work.parts);
    return work.counts;
}

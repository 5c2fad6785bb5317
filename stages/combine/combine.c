#include "stages/combine/combine.h"

#include <stdatomic.h>

#include "base/sort.h"
#include "stages/combine/order.h"

enum {
    PREFETCH_DISTANCE = 16,
    SHARD_STACKS = 2048,
    // A stack with a tally for one pair in this many is added up in an array of all pairs, without sorting.
    DENSE_RATIO = 16,
};

// For each kind: first how many tallies a node has, then where its next one goes.
struct node_tallies {
    size_t of_kind[PAIR_KIND_COUNT];
};

// One trie on its way into the counts.
struct part {
    struct trie *trie;
    size_t counter_count;
    struct ordered_items lists[LIST_COUNT];
    struct node_tallies *nodes;
};

struct combination {
    struct part *parts;
    size_t part_count;
    int threads;
    struct counts counts;
    // The tallies of all parts, grouped by stack but neither sorted nor added up, and where each stack's begin.
    struct tally *gathered[PAIR_KIND_COUNT];
    _Atomic size_t *starts[PAIR_KIND_COUNT];
};

static void order_part(struct part *part)
{
    struct trie *trie = part->trie;
    trie_flush(trie);
    part->counter_count = trie_pack_counters(trie);
    trie->counters = memory_resize(trie->counters, part->counter_count, sizeof *trie->counters);
    free(trie->children);
    trie->children = NULL;
    for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++)
        part->lists[kind] = order_pairs(trie, kind);
    vector_free(&trie->edges);
    map_free(&trie->edges_of_pairs);

    part->nodes = allocate_zeroed(struct node_tallies, trie->nodes.count);
    for (size_t i = 0; i < part->counter_count; i++) {
        struct trie_counter counter = trie->counters[i];
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            part->nodes[counter.node].of_kind[kind] += part->lists[kind].places[counter.edge] != UNLISTED;
    }
    uint32_t *has_tallies = allocate(uint32_t, trie->nodes.count);
    for (size_t node = 0; node < trie->nodes.count; node++)
        has_tallies[node] = part->nodes[node].of_kind[PAIR_RANGE] || part->nodes[node].of_kind[PAIR_BRANCH];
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
    VECTOR(uint32_t) path = {0};
    uint32_t next = ROOT_COUNT;
    for (size_t i = 0; i < list.count; i++) {
        path.count = depth_of_key(list.keys[i]);
        indexes[i] = path.count ? next++ : (uint32_t)list.keys[i].to;
        stacks[indexes[i]] =
            path.count ? (struct stack){vector_last(&path), list.keys[i].to} : (struct stack){.parent = indexes[i]};
        vector_push(&path, indexes[i]);
    }
    vector_free(&path);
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

// Each node claims its share of its stack's tallies, and learns where that starts within them.
static void claim_room(const struct combination *work, const struct part *part)
{
    const struct ordered_items *stacks = &part->lists[LIST_OF_STACKS];
    for (size_t node = 0; node < stacks->item_count; node++)
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
            size_t *tallies = &part->nodes[node].of_kind[kind];
            if (*tallies)
                *tallies = atomic_fetch_add_explicit(&work->starts[kind][stacks->places[node]], *tallies,
                                                     memory_order_relaxed);
        }
}

static size_t start_of(const struct combination *work, size_t kind, size_t stack)
{
    return atomic_load_explicit(&work->starts[kind][stack], memory_order_relaxed);
}

static void scatter_part(const struct combination *work, const struct part *part)
{
    const struct ordered_items *stacks = &part->lists[LIST_OF_STACKS];
    for (size_t node = 0; node < stacks->item_count; node++)
        for (size_t kind = 0; stacks->places[node] != UNLISTED && kind < PAIR_KIND_COUNT; kind++)
            part->nodes[node].of_kind[kind] += start_of(work, kind, stacks->places[node]);
    const struct trie_counter *counters = part->trie->counters;
    for (size_t i = 0; i < part->counter_count; i++) {
        const struct node_tallies *ahead =
            &part->nodes[counters[MIN(i + PREFETCH_DISTANCE, part->counter_count - 1)].node];
        __builtin_prefetch(&part->nodes[counters[MIN(i + 2 * PREFETCH_DISTANCE, part->counter_count - 1)].node]);
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
            __builtin_prefetch(work->gathered[kind] + ahead->of_kind[kind], 1);
            uint32_t pair = part->lists[kind].places[counters[i].edge];
            if (pair != UNLISTED)
                work->gathered[kind][part->nodes[counters[i].node].of_kind[kind]++] =
                    (struct tally){pair, counters[i].count};
        }
    }
}

static void free_part(struct part *part)
{
    trie_destroy(part->trie);
    for (size_t list = 0; list < LIST_COUNT; list++)
        free(part->lists[list].places);
    free(part->nodes);
}

static void gather_tallies(struct combination *work)
{
    size_t stack_count = work->counts.stacks.count;
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        work->starts[kind] = allocate_zeroed(_Atomic size_t, stack_count + 1);
#pragma omp parallel num_threads(work->threads)
    {
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < work->part_count; part++)
            claim_room(work, &work->parts[part]);
#pragma omp for
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
            size_t total = 0;
            for (size_t stack = 0; stack <= stack_count; stack++) {
                size_t claimed = start_of(work, kind, stack);
                atomic_store_explicit(&work->starts[kind][stack], total, memory_order_relaxed);
                total += claimed;
            }
            work->gathered[kind] = allocate(struct tally, total);
        }
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < work->part_count; part++) {
            scatter_part(work, &work->parts[part]);
            free_part(&work->parts[part]);
        }
    }
}

static inline bool tally_before(const struct tally *left, const struct tally *right)
{
    return left->pair < right->pair;
}

DEFINE_SORT(sort_tallies, struct tally, tally_before)

// Both write one tally for each pair to `sums`, which may overlap the tallies from below, and return how many.
static size_t add_up_by_sorting(struct tally *tallies, size_t count, struct tally *sums)
{
    sort_tallies(tallies, count);
    size_t distinct = 0;
    for (size_t i = 0; i < count;) {
        struct tally sum = tallies[i++];
        for (; i < count && tallies[i].pair == sum.pair; i++)
            sum.count = saturating_add(sum.count, tallies[i].count);
        sums[distinct++] = sum;
    }
    return distinct;
}

static size_t add_up_densely(const struct tally *tallies, size_t count, struct tally *sums, size_t pair_count)
{
    uint64_t *by_pair = allocate_zeroed(uint64_t, pair_count);
    for (size_t i = 0; i < count; i++)
        add_count(&by_pair[tallies[i].pair], tallies[i].count);
    size_t distinct = 0;
    for (uint32_t pair = 0; pair < pair_count; pair++)
        if (by_pair[pair])
            sums[distinct++] = (struct tally){pair, by_pair[pair]};
    free(by_pair);
    return distinct;
}

// Leaves the sums at the start of the shard's tallies, and each stack's number of them in `first_tally`.
static void add_up_shard(const struct combination *work, size_t kind, size_t first_stack)
{
    const struct pair_counts *result = &work->counts.by_kind[kind];
    struct tally *sums = work->gathered[kind] + start_of(work, kind, first_stack);
    for (size_t stack = first_stack; stack < MIN(first_stack + SHARD_STACKS, work->counts.stacks.count); stack++) {
        struct tally *tallies = work->gathered[kind] + start_of(work, kind, stack);
        size_t count = start_of(work, kind, stack + 1) - start_of(work, kind, stack);
        result->first_tally[stack] = count > result->pairs.count / DENSE_RATIO
                                         ? add_up_densely(tallies, count, sums, result->pairs.count)
                                         : add_up_by_sorting(tallies, count, sums);
        sums += result->first_tally[stack];
    }
}

static void join_shards(struct combination *work, size_t kind)
{
    struct pair_counts *result = &work->counts.by_kind[kind];
    size_t stack_count = work->counts.stacks.count;
    size_t total = 0;
    for (size_t first_stack = 0; first_stack < stack_count; first_stack += SHARD_STACKS) {
        size_t before = total;
        for (size_t stack = first_stack; stack < MIN(first_stack + SHARD_STACKS, stack_count); stack++) {
            size_t count = result->first_tally[stack];
            result->first_tally[stack] = total;
            total += count;
        }
        memmove(work->gathered[kind] + before, work->gathered[kind] + start_of(work, kind, first_stack),
                (total - before) * sizeof(struct tally));
    }
    result->first_tally[stack_count] = result->tallies.count = result->tallies.capacity = total;
    result->tallies.items = memory_resize(work->gathered[kind], total, sizeof(struct tally));
    free((void *)work->starts[kind]);
}

static void add_up_tallies(struct combination *work)
{
    size_t stack_count = work->counts.stacks.count;
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        work->counts.by_kind[kind].first_tally = allocate(size_t, stack_count + 1);
#pragma omp parallel num_threads(work->threads)
    {
#pragma omp for collapse(2) schedule(dynamic)
        for (size_t first_stack = 0; first_stack < stack_count; first_stack += SHARD_STACKS)
            for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
                add_up_shard(work, kind, first_stack);
#pragma omp for
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            join_shards(work, kind);
    }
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
    gather_tallies(&work);
    add_up_tallies(&work);
    free(work.parts);
    return work.counts;
}

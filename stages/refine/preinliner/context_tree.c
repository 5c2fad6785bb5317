// Puts an outline in order, one depth after another: siblings are sorted and their repeats joined, and on the way the
// call graph and each function's list of contexts are gathered.
#include "stages/refine/preinliner/context_tree.h"

#include <omp.h>

#include "base/sort.h"
#include "stages/refine/preinliner/code_sizes.h"

enum { BATCH_PARENTS = 256, PREFETCHED_PARENTS = 8 };

typedef VECTOR(uint32_t) node_vector;

// The children of some neighbouring parents.
struct batch {
    uint32_t first_link, link_count;
    uint32_t *parents; // Those of them that have children.
    size_t parent_count;
};

struct sorter {
    _Alignas(CACHE_LINE) struct arena arena;
    VECTOR(struct context_link) links;
    node_vector parents;
    uint64_t *weights; // By site, and one too large, so that zero tells a site without contexts.
};

struct tree_builder {
    struct context_tree *tree;
    int threads;
    struct sorter *sorters; // One for each thread.
    _Atomic uint32_t link_count;
    VECTOR(struct batch) batches; // Breadth first.
};

struct ranked_site {
    uint64_t order;
    uint32_t index;
};

static bool site_precedes(const struct ranked_site *left, const struct ranked_site *right)
{
    return left->order < right->order;
}

DEFINE_SORT(sort_sites, struct ranked_site, site_precedes)

static inline bool link_precedes(const struct context_link *left, const struct context_link *right)
{
    return left->site < right->site;
}

DEFINE_SORT(sort_links, struct context_link, link_precedes)

static bool function_precedes(const struct tree_function *left, const struct tree_function *right)
{
    return name_compare(left->name, right->name) < 0;
}

DEFINE_SORT(sort_functions, struct tree_function, function_precedes)

// Leaves the tree's number of each site as its value in the builders' maps.
static void number_sites(struct context_tree *tree)
{
    struct outline_builder *builders = tree->outline->builders;
    __typeof__(builders->sites) *all = &builders[0].sites;
    for (size_t i = 1; i < tree->outline->builder_count; i++)
        for (size_t j = 0; j < builders[i].sites.count; j++)
            builders[i].sites.entries[j].value = map_insert(all, &builders[i].sites.entries[j].key);
    struct ranked_site *ranked = allocate(struct ranked_site, all->count);
    for (uint32_t i = 0; i < all->count; i++)
        ranked[i] = (struct ranked_site){sibling_order(all->entries[i].key.location, all->entries[i].key.callee), i};
    sort_sites(ranked, all->count);
    for (uint32_t i = 0; i < all->count; i++) {
        all->entries[ranked[i].index].value = i;
        vector_push(&tree->sites, all->entries[ranked[i].index].key);
    }
    for (size_t i = 1; i < tree->outline->builder_count; i++)
        for (size_t j = 0; j < builders[i].sites.count; j++)
            builders[i].sites.entries[j].value = all->entries[builders[i].sites.entries[j].value].value;
    free(ranked);
}

static void gather_siblings(struct sorter *sorter, const struct outline *outline, uint32_t first)
{
    for (uint32_t node = first; node; node = outline_node(outline, node)->next_sibling) {
        const struct outline_builder *builder = outline->blocks[node >> OUTLINE_BLOCK_BITS]->builder;
        uint32_t site = builder->sites.entries[*site_of_node(outline, node)].value;
        vector_push(&sorter->links, (struct context_link){site, node});
    }
}

static void join_repeat(struct context_tree *tree, uint32_t first, uint32_t repeat)
{
    struct outline_node *target = outline_node(tree->outline, first);
    struct outline_node *source = outline_node(tree->outline, repeat);
    add_node_figures(target, source);
    add_count(&target->calls, source->calls);
    target->was_inlined |= source->was_inlined;
    uint32_t *end = &source->first_child;
    while (*end)
        end = &outline_node(tree->outline, *end)->next_sibling;
    *end = target->first_child;
    target->first_child = source->first_child;
    tree->fates[repeat] = first;
}

// Settles the siblings that were gathered from `first` on, and returns how many are left.
static uint32_t settle_siblings(struct context_tree *tree, struct sorter *sorter, size_t first, bool caller_has_record)
{
    struct context_link *links = sorter->links.items + first;
    size_t count = sorter->links.count - first;
    sort_links(links, count);
    uint32_t kept = 0;
    for (size_t i = 0; i < count;) {
        struct context_link link = links[i];
        for (i++; i < count && links[i].site == link.site; i++)
            join_repeat(tree, link.node, links[i].node);
        links[kept++] = link;
        struct outline_node *node = outline_node(tree->outline, link.node);
        node->link_count = 0;
        if (node->first_child)
            vector_push(&sorter->parents, link.node);
        if (!node->has_record)
            tree->fates[link.node] = FATE_LOST;
        if (node->has_record || node->first_child)
            sorter->weights[link.site] =
                saturating_add(MAX(sorter->weights[link.site], 1),
                               caller_has_record && node->has_record ? outline_call_weight(node) : 0);
    }
    sorter->links.count = first + kept;
    return kept;
}

static struct batch finish_batch(struct tree_builder *builder, struct sorter *sorter)
{
    uint32_t count = (uint32_t)sorter->links.count;
    struct batch batch = {
        .first_link = (builder->link_count += count) - count,
        .link_count = count,
        .parents = arena_copy(&sorter->arena, sorter->parents.items, sorter->parents.count * sizeof(uint32_t)),
        .parent_count = sorter->parents.count,
    };
    memcpy(builder->tree->links.items + batch.first_link, sorter->links.items, count * sizeof *sorter->links.items);
    sorter->links.count = sorter->parents.count = 0;
    return batch;
}

static struct batch settle_children(struct tree_builder *builder, const uint32_t *parents, size_t count)
{
    const struct outline *outline = builder->tree->outline;
    struct sorter *sorter = &builder->sorters[omp_get_thread_num()];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(outline_node(outline, parents[i]));
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCHED_PARENTS < count) {
            uint32_t child = outline_node(outline, parents[i + PREFETCHED_PARENTS])->first_child;
            __builtin_prefetch(outline_node(outline, child));
            __builtin_prefetch(site_of_node(outline, child));
        }
        struct outline_node *parent = outline_node(outline, parents[i]);
        size_t first = sorter->links.count;
        gather_siblings(sorter, outline, parent->first_child);
        parent->link_count = settle_siblings(builder->tree, sorter, first, parent->has_record);
    }
    struct batch batch = finish_batch(builder, sorter);
    for (uint32_t i = 0, link = batch.first_link; i < count; link += outline_node(outline, parents[i++])->link_count)
        outline_node(outline, parents[i])->first_link = link;
    return batch;
}

static void settle_all_depths(struct tree_builder *builder)
{
    const struct outline *outline = builder->tree->outline;
    vector_reserve(&builder->sorters->links, 1);
    for (size_t i = 0; i < outline->builder_count; i++)
        gather_siblings(builder->sorters, outline, outline->builders[i].first_top_node);
    settle_siblings(builder->tree, builder->sorters, 0, false);
    vector_push(&builder->batches, finish_batch(builder, builder->sorters));

    node_vector parents = {0};
    for (size_t done = 0; done < builder->batches.count;) {
        for (parents.count = 0; done < builder->batches.count; done++)
            vector_append(&parents, builder->batches.items[done].parents, builder->batches.items[done].parent_count);
        size_t count = (parents.count + BATCH_PARENTS - 1) / BATCH_PARENTS;
        struct batch *batches = vector_extend(&builder->batches, count);
#pragma omp parallel for schedule(dynamic) num_threads(builder->threads) if (count > 1)
        for (size_t i = 0; i < count; i++)
            batches[i] = settle_children(builder, parents.items + i * BATCH_PARENTS,
                                         MIN(parents.count - i * BATCH_PARENTS, BATCH_PARENTS));
    }
    vector_free(&parents);
}

// Returns the function that each site leads to, if the site has contexts.
static uint32_t *list_functions_and_calls(struct tree_builder *builder)
{
    struct context_tree *tree = builder->tree;
    uint64_t *weights = builder->sorters[0].weights;
    for (int thread = 1; thread < builder->threads; thread++)
        for (size_t i = 0; i < tree->sites.count; i++)
            if (builder->sorters[thread].weights[i])
                weights[i] = saturating_add(MAX(weights[i], 1), builder->sorters[thread].weights[i] - 1);
    MAP(const struct name *, uint32_t) numbers = {0};
    for (size_t i = 0; i < tree->sites.count; i++)
        if (weights[i] && map_insert(&numbers, &tree->sites.items[i].callee) == tree->functions.count)
            vector_push(&tree->functions, (struct tree_function){.name = tree->sites.items[i].callee});
    sort_functions(tree->functions.items, tree->functions.count);
    for (uint32_t i = 0; i < tree->functions.count; i++)
        *map_value(&numbers, &tree->functions.items[i].name) = i;
    uint32_t *callees = allocate_zeroed(uint32_t, tree->sites.count);
    for (size_t i = 0; i < tree->sites.count; i++) {
        const struct outline_site *site = &tree->sites.items[i];
        if (weights[i])
            callees[i] = *map_value(&numbers, &site->callee);
        if (weights[i] && site->caller)
            vector_push(&tree->calls,
                        (struct call_edge){*map_value(&numbers, &site->caller), callees[i], weights[i] - 1});
    }
    map_free(&numbers);
    return callees;
}

// Advances the position of each context's function. Unless `contexts` is null, it first stores the context there.
static inline void deal_contexts(const struct context_tree *tree, struct batch batch, const uint32_t *callees,
                                 uint32_t *positions, uint32_t *contexts)
{
    const struct context_link *links = tree->links.items + batch.first_link;
    for (const struct context_link *link = links; link < links + batch.link_count; link++) {
        if (tree->fates[link->node] == FATE_LOST)
            continue;
        uint32_t position = positions[callees[link->site]]++;
        if (contexts)
            contexts[position] = link->node;
    }
}

static void turn_counts_into_positions(struct context_tree *tree, uint32_t *counts, size_t row_count)
{
    uint32_t position = 0;
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct tree_function *function = &tree->functions.items[i];
        function->first = position;
        for (size_t row = 0; row < row_count; row++) {
            uint32_t *count = &counts[row * tree->functions.count + i];
            position += *count;
            *count = position - *count;
        }
        function->context_count = position - function->first;
    }
}

// A counting sort of the links by function. Each thread takes the same run of batches twice, and has a row of `counts`.
static void list_contexts(const struct tree_builder *builder, const uint32_t *callees)
{
    struct context_tree *tree = builder->tree;
    uint32_t *counts = allocate_zeroed(uint32_t, tree->functions.count *(size_t)builder->threads);
    tree->contexts = allocate(uint32_t, tree->links.count);
#pragma omp parallel num_threads(builder->threads) if (builder -> batches.count > BATCH_PARENTS)
    {
        uint32_t *own = counts + tree->functions.count * (size_t)omp_get_thread_num();
#pragma omp for schedule(static)
        for (size_t i = 1; i < builder->batches.count; i++)
            deal_contexts(tree, builder->batches.items[i], callees, own, NULL);
#pragma omp single
        turn_counts_into_positions(tree, counts, (size_t)builder->threads);
#pragma omp for schedule(static)
        for (size_t i = 1; i < builder->batches.count; i++)
            deal_contexts(tree, builder->batches.items[i], callees, own, tree->contexts);
    }
    free(counts);
}

struct context_tree context_tree_open(struct outline *outline, struct profile *profile, int threads)
{
    size_t node_limit = (size_t)outline->block_count * OUTLINE_BLOCK_SIZE;
    struct context_tree tree = {.outline = outline, .profile = profile, .fates = allocate_zeroed(uint32_t, node_limit)};
    map_clear(&profile->functions);
    number_sites(&tree);
    // Lists that grow move to the end. What is not used is never touched.
    vector_reserve(&tree.links, 2 * node_limit);
    struct sorter sorters[threads];
    for (int i = 0; i < threads; i++)
        sorters[i] = (struct sorter){.weights = allocate_zeroed(uint64_t, tree.sites.count)};
    struct tree_builder builder = {.tree = &tree, .threads = threads, .sorters = sorters};
    settle_all_depths(&builder);
    tree.links.count = builder.link_count;

    uint32_t *callees = list_functions_and_calls(&builder);
    for (size_t i = 0; i < builder.batches.items[0].link_count; i++)
        if (sorters[0].weights[tree.links.items[i].site])
            tree.functions.items[callees[tree.links.items[i].site]].base = tree.links.items[i].node;
    list_contexts(&builder, callees);
    free(callees);
    vector_free(&builder.batches);
    for (int i = 0; i < threads; i++) {
        arena_free(&sorters[i].arena);
        vector_free(&sorters[i].links);
        vector_free(&sorters[i].parents);
        free(sorters[i].weights);
    }
    return tree;
}

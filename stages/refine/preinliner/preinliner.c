#include "stages/refine/preinliner/preinliner.h"

#include "stages/refine/preinliner/context_tree.h"

struct kept_context {
    struct call_path path;
    struct record *record;
};

struct candidate {
    const struct kept_context *caller;
    struct context_link link;
    uint64_t weight, guid;
    uint32_t size;
};

struct preinliner {
    const struct preinliner_options *options;
    const struct code_sizes *sizes;
    struct call_heat heat;
    struct context_tree tree;
    VECTOR(struct candidate) heap;
    struct arena kept_contexts;
};

static bool is_worse(const struct candidate *left, const struct candidate *right)
{
    if (!left->size != !right->size)
        return !right->size;
    if (left->weight != right->weight)
        return left->weight < right->weight;
    return left->size != right->size ? left->size > right->size : left->guid < right->guid;
}

// One callee at two sites can tie in everything. These two functions then choose as the heap of GNU's C++ library
// does, and so as llvm-profgen does.
static void heap_rise(struct candidate *heap, size_t hole, struct candidate candidate)
{
    for (; hole > 0 && is_worse(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = candidate;
}

static struct candidate take_best(struct preinliner *preinliner)
{
    struct candidate *heap = preinliner->heap.items;
    struct candidate best = heap[0];
    size_t count = --preinliner->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && !is_worse(&heap[child + 1], &heap[child]);
        heap[hole] = heap[child];
    }
    heap_rise(heap, hole, heap[count]);
    return best;
}

static uint32_t size_of(const struct preinliner *preinliner, uint32_t node, const struct call_path *path)
{
    return preinliner->options->uses_code_sizes ? code_size_in(preinliner->sizes, path)
                                                : preinliner->tree.outline->records.items[node]->lines.count;
}

static struct call_path path_through(const struct kept_context *caller, const struct outline_site *site)
{
    return (struct call_path){caller ? &caller->path : NULL, site->callee, site->location};
}

// Keeps a context, and makes candidates of its callees.
static const struct kept_context *keep(struct preinliner *preinliner, uint32_t node, const struct kept_context *caller,
                                       const struct outline_site *site)
{
    struct context_tree *tree = &preinliner->tree;
    struct kept_context *kept = arena_array(&preinliner->kept_contexts, struct kept_context, 1);
    *kept = (struct kept_context){path_through(caller, site),
                                  context_tree_keep(tree, node, caller ? caller->record : NULL, site)};
    const struct outline_node *figures = outline_node(tree->outline, node);
    for (size_t i = 0; i < figures->link_count; i++) {
        struct context_link link = tree->links.items[figures->first_link + i];
        const struct outline_node *callee = outline_node(tree->outline, link.node);
        if (callee->is_promoted || !callee->has_record)
            continue;
        struct call_path path = path_through(kept, &tree->sites.items[link.site]);
        struct candidate candidate = {kept, link, outline_call_weight(callee), path.name->guid,
                                      size_of(preinliner, link.node, &path)};
        vector_push(&preinliner->heap, candidate);
        heap_rise(preinliner->heap.items, preinliner->heap.count - 1, candidate);
    }
    return kept;
}

// The size that a hot call may have grows with its weight. Like llvm-profgen's, it wraps at 32 bits.
static bool is_worth_inlining(const struct preinliner *preinliner, const struct candidate *candidate)
{
    const struct preinliner_options *options = preinliner->options;
    bool was_inlined = outline_node(preinliner->tree.outline, candidate->link.node)->was_inlined;
    if (options->replays)
        return was_inlined;
    if (candidate->weight <= preinliner->heat.cold)
        return candidate->size < (uint32_t)options->cold_threshold;
    double cold = (double)preinliner->heat.cold;
    double span = (double)preinliner->heat.top - cold;
    double hotness = span == 0 ? 1 : MIN(((double)candidate->weight - cold) / span, 1);
    double limit = options->hot_threshold * hotness * 100 + options->cold_threshold + 1;
    uint32_t threshold = limit > (double)INT64_MIN && limit < (double)INT64_MAX ? (uint32_t)(int64_t)limit : 0;
    if (was_inlined)
        threshold *= (uint32_t)options->previous_inlining_multiplier;
    return candidate->size < threshold;
}

static void inline_into(struct preinliner *preinliner, const struct tree_function *function)
{
    const struct preinliner_options *options = preinliner->options;
    preinliner->heap.count = 0;
    const struct kept_context *base =
        keep(preinliner, function->base, NULL, &(struct outline_site){.callee = function->name});
    uint32_t size = size_of(preinliner, function->base, &base->path);
    uint32_t limit = MIN(size * (uint32_t)options->growth_limit, (uint32_t)options->max_size_limit);
    limit = MAX(limit, (uint32_t)options->min_size_limit);
    while (preinliner->heap.count && size < limit) {
        struct candidate candidate = take_best(preinliner);
        if (!is_worth_inlining(preinliner, &candidate))
            continue;
        size += candidate.size;
        keep(preinliner, candidate.link.node, candidate.caller, &preinliner->tree.sites.items[candidate.link.site]);
    }
}

void preinline(struct profile *profile, struct outline *outline, const struct preinliner_options *options,
               const struct code_sizes *sizes, struct call_heat heat, int threads)
{
    struct outline *own_outline = outline ? NULL : outline_of_profile(profile);
    struct preinliner preinliner = {options, sizes, heat,
                                    .tree = context_tree_open(outline ? outline : own_outline, profile, threads)};
    struct context_tree *tree = &preinliner.tree;
    call_edges_settle(&tree->calls, heat.cold);
    uint32_t *order = top_down_order(&tree->calls, (uint32_t)tree->functions.count, options->sorts_cycles);
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct tree_function *function = &tree->functions.items[order[i]];
        context_tree_promote(tree, function);
        if (function->base && outline_node(tree->outline, function->base)->has_record)
            inline_into(&preinliner, function);
    }
    free(order);
    vector_free(&preinliner.heap);
    arena_free(&preinliner.kept_contexts);
    context_tree_close(tree, threads);
    outline_destroy(own_outline);
    profile->traits.is_preinlined = true;
}

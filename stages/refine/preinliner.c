#include "stages/refine/preinliner.h"

#include "stages/refine/context_tree.h"

struct candidate {
    struct context *context;
    uint64_t weight, guid;
    uint32_t size;
};

struct preinliner {
    const struct preinliner_options *options;
    const struct code_sizes *sizes;
    struct call_heat heat;
    VECTOR(struct candidate) heap;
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

static uint32_t size_of(const struct preinliner *preinliner, const struct context *context)
{
    return preinliner->options->uses_code_sizes ? code_size_in(preinliner->sizes, &context->path)
                                                : context->record->lines.count;
}

static void offer_callees(struct preinliner *preinliner, const struct context *caller)
{
    for (size_t i = 0; i < caller->callees.count; i++) {
        struct context *callee = caller->callees.items[i].context;
        if (!link_holds(&caller->callees.items[i]) || !callee->record)
            continue;
        struct candidate candidate = {
            .context = callee,
            .weight = call_weight(caller->record, callee->path.call_site, callee->record),
            .guid = callee->path.name->guid,
            .size = size_of(preinliner, callee),
        };
        vector_push(&preinliner->heap, candidate);
        heap_rise(preinliner->heap.items, preinliner->heap.count - 1, candidate);
    }
}

// The size that a hot call may have grows with its weight. Like llvm-profgen's, it wraps at 32 bits.
static bool is_worth_inlining(const struct preinliner *preinliner, const struct candidate *candidate)
{
    const struct preinliner_options *options = preinliner->options;
    bool was_inlined = candidate->context->record->attributes & ATTRIBUTE_WAS_INLINED;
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

static void inline_into(struct preinliner *preinliner, const struct context *function)
{
    const struct preinliner_options *options = preinliner->options;
    uint32_t size = size_of(preinliner, function);
    uint32_t limit = MIN(size * (uint32_t)options->growth_limit, (uint32_t)options->max_size_limit);
    limit = MAX(limit, (uint32_t)options->min_size_limit);
    preinliner->heap.count = 0;
    offer_callees(preinliner, function);
    while (preinliner->heap.count && size < limit) {
        struct candidate candidate = take_best(preinliner);
        if (!is_worth_inlining(preinliner, &candidate))
            continue;
        candidate.context->is_inlined = true;
        candidate.context->record->attributes |= ATTRIBUTE_SHOULD_BE_INLINED;
        size += candidate.size;
        offer_callees(preinliner, candidate.context);
    }
}

void preinline(struct profile *profile, const struct preinliner_options *options, const struct code_sizes *sizes,
               struct call_heat heat, int threads)
{
    struct preinliner preinliner = {.options = options, .sizes = sizes, .heat = heat};
    struct context_tree tree = context_tree_open(profile, threads);
    call_edges_settle(&tree.calls, heat.cold);
    uint32_t *order = top_down_order(&tree.calls, (uint32_t)tree.functions.count, options->sorts_cycles);
    for (size_t i = 0; i < tree.functions.count; i++) {
        struct tree_function *function = &tree.functions.items[order[i]];
        context_tree_promote(&tree, function);
        if (function->base && function->base->record)
            inline_into(&preinliner, function->base);
    }
    context_tree_close(&tree, threads);
    profile->traits.is_preinlined = true;
    free(order);
    vector_free(&preinliner.heap);
}

// Moves the contexts of a context_tree to the top level. Each is merged at most once and a move takes no walk, so all
// promotions together take linear time.
#include "base/sort.h"
#include "formats/sample/record_sum.h"
#include "stages/refine/preinliner/context_tree.h"

enum { PREFETCHED_FATES = 24, PREFETCH_STEP = 4 };

static struct outline_node *node_of(const struct context_tree *tree, uint32_t node)
{
    return outline_node(tree->outline, node);
}

static uint32_t last_heir(const struct context_tree *tree, uint32_t node)
{
    while (tree->fates[node] & FATE_INHERITED)
        node = tree->fates[node] - FATE_INHERITED;
    return node;
}

static void hand_record_over(struct context_tree *tree, uint32_t target, uint32_t source)
{
    add_node_figures(node_of(tree, target), node_of(tree, source));
    node_of(tree, target)->was_inlined = node_of(tree, source)->was_inlined;
    node_of(tree, source)->has_heir = true;
    tree->fates[source] = FATE_INHERITED + target;
    tree->fates[target] = FATE_OPEN;
    if (!tree->outline->store)
        tree->outline->records.items[target] = tree->outline->records.items[source];
}

// False if their checksums differ.
static bool add_records(struct context_tree *tree, uint32_t target, uint32_t source)
{
    struct record **records = tree->outline->records.items;
    struct record_sum sum = {.arena = &tree->profile->arena, .weight = 1};
    record_add_own(&sum, records[target], records[source]);
    return !sum.checksums_differed;
}

// Returns whether the source's samples arrived. In a recursion the target may be a caller of the source that has just
// been merged itself: llvm-profgen loses what comes too late, and its profiles are the standard.
static inline bool merge_samples(struct context_tree *tree, uint32_t target, uint32_t source)
{
    struct outline_node *from = node_of(tree, source);
    if (!from->has_record)
        return true;
    if (node_of(tree, target)->has_heir)
        target = last_heir(tree, target);
    struct outline_node *into = node_of(tree, target);
    if (!into->has_record) {
        hand_record_over(tree, target, source);
        return true;
    }
    bool arrives = !into->is_merged && (tree->outline->store || add_records(tree, target, source));
    if (arrives)
        add_node_figures(into, from);
    from->is_merged = true;
    tree->fates[source] = arrives ? target : FATE_LOST;
    return arrives;
}

// A list that has grown has room up to a power of two.
static void insert_link(struct context_tree *tree, struct outline_node *node, size_t position, struct context_link link)
{
    size_t count = node->link_count;
    if (!node->has_spare_links || (count & (count - 1)) == 0) {
        size_t capacity = 1;
        while (capacity <= count)
            capacity *= 2;
        if (tree->links.count + capacity > UINT32_MAX)
            memory_exhausted();
        struct context_link *room = vector_extend(&tree->links, capacity);
        memcpy(room, tree->links.items + node->first_link, count * sizeof link);
        node->first_link = (uint32_t)(room - tree->links.items);
        node->has_spare_links = true;
    }
    struct context_link *links = tree->links.items + node->first_link;
    memmove(links + position + 1, links + position, (count - position) * sizeof link);
    links[position] = link;
    node->link_count++;
}

static void merge_contexts(struct context_tree *tree, uint32_t target, uint32_t source);

// `calls` is what the target's record has gained for this call.
static inline void merge_callee(struct context_tree *tree, struct outline_node *target, struct context_link link,
                                uint64_t calls)
{
    struct context_link *links = tree->links.items + target->first_link;
    PARTITION_POINT(position, target->link_count, links[position].site < link.site);
    bool has_place = position < target->link_count && links[position].site == link.site;
    if (has_place && !node_of(tree, links[position].node)->is_promoted) {
        add_count(&node_of(tree, links[position].node)->calls, calls);
        if (node_of(tree, link.node)->link_count)
            merge_contexts(tree, links[position].node, link.node);
        else
            merge_samples(tree, links[position].node, link.node);
        return;
    }
    node_of(tree, link.node)->calls = calls;
    if (has_place)
        links[position] = link;
    else
        insert_link(tree, target, position, link);
}

static void merge_contexts(struct context_tree *tree, uint32_t target, uint32_t source)
{
    struct outline_node *from = node_of(tree, source);
    struct outline_node *into = node_of(tree, target);
    __builtin_prefetch(tree->links.items + into->first_link);
    for (size_t i = 0; i < from->link_count; i++)
        __builtin_prefetch(tree->links.items + node_of(tree, tree->links.items[from->first_link + i].node)->first_link);
    bool has_arrived = merge_samples(tree, target, source);
    for (size_t i = 0; i < from->link_count; i++) {
        struct context_link link = tree->links.items[from->first_link + i];
        const struct outline_node *callee = node_of(tree, link.node);
        if (!callee->is_promoted)
            merge_callee(tree, into, link, has_arrived ? callee->calls : 0);
        // In a recursion, that may have given the source more callees.
        while (tree->links.items[from->first_link + i].site != link.site)
            i++;
    }
    from->link_count = 0;
}

// Most contexts were merged along with a caller's. Returns how many are left.
static size_t drop_merged(const struct context_tree *tree, uint32_t *contexts, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCHED_FATES < count)
            __builtin_prefetch(&tree->fates[contexts[i + PREFETCHED_FATES]]);
        contexts[kept] = last_heir(tree, contexts[i]);
        kept += tree->fates[contexts[kept]] == FATE_OPEN;
    }
    return kept;
}

// A merge reads a node, then its links, then its callees. Each is fetched a step before the next needs it.
static inline void prefetch_merges(const struct context_tree *tree, const uint32_t *contexts, size_t count)
{
    size_t step = PREFETCH_STEP;
    if (count > 3 * step)
        __builtin_prefetch(node_of(tree, contexts[3 * step]));
    if (count > 2 * step)
        __builtin_prefetch(tree->links.items + node_of(tree, contexts[2 * step])->first_link);
    if (count <= step)
        return;
    const struct outline_node *node = node_of(tree, contexts[step]);
    for (size_t i = 0; i < node->link_count; i++)
        __builtin_prefetch(node_of(tree, tree->links.items[node->first_link + i].node));
}

void context_tree_promote(struct context_tree *tree, struct tree_function *function)
{
    uint32_t *contexts = tree->contexts + function->first;
    size_t count = drop_merged(tree, contexts, function->context_count);
    for (size_t i = 0; i < MIN(count, (size_t)3 * PREFETCH_STEP); i++)
        __builtin_prefetch(node_of(tree, contexts[i]));
    for (size_t i = 0; i < count; i++) {
        prefetch_merges(tree, contexts + i, count - i);
        uint32_t node = last_heir(tree, contexts[i]);
        if (tree->fates[node] != FATE_OPEN || node == function->base)
            continue;
        if (function->base)
            merge_contexts(tree, function->base, node);
        else
            function->base = node;
        node_of(tree, node)->is_promoted = true;
    }
}

// Gives the contexts that the pre-inliner keeps their records, and in the end the samples of all that were merged in.
#include "stages/refine/preinliner/context_tree.h"

struct record *context_tree_keep(struct context_tree *tree, uint32_t node, struct record *caller,
                                 const struct outline_site *site)
{
    struct profile *profile = tree->profile;
    struct record *record =
        tree->outline->store ? record_create(&profile->arena, site->callee) : tree->outline->records.items[node];
    if (outline_node(tree->outline, node)->was_inlined)
        record->attributes |= ATTRIBUTE_WAS_INLINED;
    if (caller || outline_node(tree->outline, node)->should_be_inlined)
        record->attributes |= ATTRIBUTE_SHOULD_BE_INLINED;
    if (caller)
        callee_entry(&profile->arena, &caller->contexts, site->location, site->callee)->record = record;
    else
        *map_value(&profile->functions, &site->callee) = record;
    tree->fates[node] = FATE_KEPT + (uint32_t)tree->places.records.count;
    vector_push(&tree->places.records, record);
    return record;
}

static uint32_t final_place(const uint32_t *fates, uint32_t node)
{
    uint32_t fate = fates[node] & ~FATE_INHERITED;
    while (fate != FATE_OPEN && fate < FATE_LOST)
        fate = fates[fate] & ~FATE_INHERITED;
    return fate >= FATE_KEPT ? fate - FATE_KEPT : NOT_PLACED;
}

void context_tree_close(struct context_tree *tree, int threads)
{
    struct outline *outline = tree->outline;
    uint32_t node_limit = outline->block_count * OUTLINE_BLOCK_SIZE;
    outline_drop_nodes(outline);
    vector_free(&tree->sites);
    vector_free(&tree->links);
    vector_free(&tree->functions);
    vector_free(&tree->calls);
    free(tree->contexts);
    if (outline->store) {
        tree->places.by_node = allocate(uint32_t, node_limit);
#pragma omp parallel for schedule(dynamic, 4096) num_threads(threads)
        for (uint32_t node = 0; node < node_limit; node++)
            tree->places.by_node[node] = final_place(tree->fates, node);
        outline->store->place(outline->store, &tree->places, tree->profile);
    }
    free(tree->fates);
    free(tree->places.by_node);
    vector_free(&tree->places.records);
}

#include "stages/refine/preinliner/outline.h"

// A child that comes again mostly does so soon. One that is missed is added twice, and the two are joined later.
enum { SEARCHED_SIBLINGS = 16 };

struct outline *outline_create(size_t builder_count)
{
    struct outline *outline = allocate_zeroed(struct outline, 1);
    outline->builders = allocate_aligned(struct outline_builder, builder_count);
    outline->builder_count = builder_count;
    for (size_t i = 0; i < builder_count; i++)
        outline->builders[i] = (struct outline_builder){.outline = outline};
    return outline;
}

void outline_drop_nodes(struct outline *outline)
{
    while (outline->block_count)
        free(outline->blocks[--outline->block_count]);
}

void outline_destroy(struct outline *outline)
{
    if (!outline)
        return;
    outline_drop_nodes(outline);
    for (size_t i = 0; i < outline->builder_count; i++)
        map_free(&outline->builders[i].sites);
    if (outline->store)
        outline->store->destroy(outline->store);
    vector_free(&outline->records);
    free(outline->builders);
    free(outline);
}

uint32_t outline_site(struct outline_builder *builder, struct outline_site site)
{
    return map_insert(&builder->sites, &site);
}

static void take_block(struct outline_builder *builder)
{
    uint32_t number = builder->outline->block_count++;
    if (number >= OUTLINE_MAX_BLOCKS)
        memory_exhausted();
    builder->outline->blocks[number] = allocate(struct outline_block, 1);
    builder->outline->blocks[number]->builder = builder;
    builder->next_node = MAX(number << OUTLINE_BLOCK_BITS, OUTLINE_ROOT + 1);
    builder->end_node = (number + 1) << OUTLINE_BLOCK_BITS;
}

uint32_t outline_child(struct outline_builder *builder, uint32_t parent, uint32_t site)
{
    const struct outline *outline = builder->outline;
    uint32_t *first = parent == OUTLINE_ROOT ? &builder->first_top_node : &outline_node(outline, parent)->first_child;
    uint32_t child = *first;
    for (int left = SEARCHED_SIBLINGS; child && left; left--, child = outline_node(outline, child)->next_sibling)
        if (*site_of_node(outline, child) == site)
            return child;
    if (builder->next_node == builder->end_node)
        take_block(builder);
    child = builder->next_node++;
    *outline_node(outline, child) = (struct outline_node){.next_sibling = *first};
    *site_of_node(outline, child) = site;
    *first = child;
    return child;
}

static uint32_t add_node(struct outline *outline, uint32_t parent, struct outline_site site, struct record *record)
{
    uint32_t node = outline_child(outline->builders, parent, outline_site(outline->builders, site));
    vector_push(&outline->records, record);
    return node;
}

static void describe_record(struct outline_node *node, const struct record *record)
{
    node->has_record = true;
    node->has_samples = record->total > 0;
    node->was_inlined = record->attributes & ATTRIBUTE_WAS_INLINED;
    node->should_be_inlined = record->attributes & ATTRIBUTE_SHOULD_BE_INLINED;
    if (record->head)
        outline_add_entries(node, WITNESS_HEAD, record->head);
    if (record->inlinees.count)
        outline_add_entries(node, line_witness(record->inlinees.items[0].location), record_estimate_head(record, true));
    else if (record->lines.count)
        outline_add_entries(node, line_witness(record->lines.items[0].location), record->lines.items[0].count);
}

static uint32_t add_context(struct outline *outline, uint32_t parent, struct outline_site site, struct record *record)
{
    uint32_t node = add_node(outline, parent, site, record->is_placeholder ? NULL : record);
    if (!record->is_placeholder)
        describe_record(outline_node(outline, node), record);
    for (size_t i = 0; i < record->contexts.count; i++) {
        const struct callee *callee = &record->contexts.items[i];
        struct outline_site call = {record->name, callee->name, callee->location};
        const struct named_count *target = record_find_target(record, callee->location, callee->name);
        uint32_t child = add_context(outline, node, call, callee->record);
        outline_node(outline, child)->calls = target ? target->count : 0;
    }
    // A call that has no context here may yet get one, when this context is merged with another.
    for (size_t i = 0; i < record->targets.count; i++) {
        const struct named_count *target = &record->targets.items[i];
        if (callee_find(&record->contexts, target->location, target->name))
            continue;
        uint32_t child =
            add_node(outline, node, (struct outline_site){record->name, target->name, target->location}, NULL);
        outline_node(outline, child)->calls = target->count;
    }
    record->contexts.count = 0;
    return node;
}

struct outline *outline_of_profile(struct profile *profile)
{
    struct outline *outline = outline_create(1);
    vector_push(&outline->records, NULL); // For the root.
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct record *record = profile->functions.entries[i].value;
        add_context(outline, OUTLINE_ROOT, (struct outline_site){.callee = record->name}, record);
    }
    return outline;
}

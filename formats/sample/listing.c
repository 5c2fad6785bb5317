#include "formats/sample/listing.h"

#include "base/sort.h"
#include "formats/sample/context_builder.h"
#include "formats/sample/name_order.h"

// An inlinee is not looked into, so it counts as this many lines.
enum { INLINEE_WEIGHT = 16, PREFETCH_DISTANCE = 4 };

static bool record_is_hotter(const struct listed_record *left, const struct listed_record *right)
{
    return left->total > right->total;
}

DEFINE_SORT(sort_records, struct listed_record, record_is_hotter)

static void list_nodes(struct listing *listing, const struct callee *callees, size_t count, uint32_t caller,
                       uint32_t depth)
{
    for (size_t i = 0; i < MIN(count, PREFETCH_DISTANCE); i++)
        __builtin_prefetch(callees[i].record);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(callees[i + PREFETCH_DISTANCE].record);
        const struct record *record = callees[i].record;
        uint32_t index = (uint32_t)listing->nodes.count;
        struct listed_node node = {.record = record,
                                   .name = callees[i].name,
                                   .call_site = callees[i].location,
                                   .caller = caller,
                                   .depth = depth,
                                   .rank = (uint32_t)listing->hottest.count};
        if (!record->is_placeholder) {
            node.weight = 1 + depth + record->lines.count + record->inlinees.count * INLINEE_WEIGHT;
            vector_push(&listing->hottest, (struct listed_record){record->total, index, node.weight});
        }
        vector_push(&listing->nodes, node);
        list_nodes(listing, record->contexts.items, record->contexts.count, index, depth + 1);
    }
}

struct listing listing_create(const struct profile *profile, int threads)
{
    struct listing listing = {.profile = profile};
    size_t count = profile->functions.count;
    struct named_item *sorted = allocate(struct named_item, count);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = profile->functions.entries[i].value;
        uint64_t key = profile->traits.has_contexts ? 0 : UINT64_MAX - record->total; // See `nodes` for the order.
        sorted[i] = (struct named_item){key, profile->functions.entries[i].key, profile->functions.entries[i].value};
    }
    named_items_sort(sorted, count, threads);
    struct callee *roots = allocate(struct callee, count);
    for (size_t i = 0; i < count; i++)
        roots[i] = (struct callee){.name = sorted[i].name, .record = sorted[i].value};
    free(sorted);
    vector_reserve(&listing.nodes, count);
    vector_reserve(&listing.hottest, count);
    list_nodes(&listing, roots, count, NO_CALLER, 0);
    free(roots);
    sort_records(listing.hottest.items, listing.hottest.count);
    return listing;
}

void listing_free(struct listing *listing)
{
    vector_free(&listing->nodes);
    vector_free(&listing->hottest);
}

typedef MAP(uint32_t, struct record *) node_copies;

static struct record *copy_path(const struct listing *listing, uint32_t index, struct context_builder *builder,
                                node_copies *copies)
{
    uint32_t known = map_find(copies, &index);
    if (known != MAP_ABSENT)
        return copies->entries[known].value;
    const struct listed_node *node = &listing->nodes.items[index];
    struct record *caller = node->caller == NO_CALLER ? NULL : copy_path(listing, node->caller, builder, copies);
    return *map_value(copies, &index) = context_builder_enter(builder, caller, node->call_site, node->name);
}

struct profile listing_extract(const struct listing *listing, size_t begin, size_t end)
{
    struct profile part = {.names = listing->profile->names, .traits = listing->profile->traits};
    struct context_builder builder = {.profile = &part};
    node_copies copies = {0};
    for (size_t i = begin; i < end; i++) {
        struct record *copy = copy_path(listing, listing->hottest.items[i].node, &builder, &copies);
        callee_list contexts = copy->contexts;
        *copy = *listing_hottest(listing, i)->record;
        copy->contexts = contexts;
    }
    map_free(&copies);
    context_builder_finish(&builder);
    return part;
}

// Makes `frames` the path to `index`, whose frame i names the caller of the node at depth i + 1.
static void spell_path(struct caller_speller *speller, uint32_t index)
{
    const struct listed_node *nodes = speller->listing->nodes.items;
    const struct listed_node *node = &nodes[index];
    if (node->depth == 0) {
        speller->frames.count = speller->spelling.count = 0;
    } else if (node->depth <= speller->frames.count && speller->frames.items[node->depth - 1].node == index) {
        speller->frames.count = node->depth;
        speller->spelling.count = vector_last(&speller->frames).end;
    } else {
        spell_path(speller, node->caller);
        speller->put_frame(&speller->spelling, nodes[node->caller].name, node->call_site, speller->context);
        vector_push(&speller->frames, (struct spelled_frame){index, speller->spelling.count});
    }
}

void caller_speller_put(struct caller_speller *speller, const struct listed_node *node, struct buffer *out)
{
    spell_path(speller, (uint32_t)(node - speller->listing->nodes.items));
    buffer_put(out, speller->spelling.items, speller->spelling.count);
}

void caller_speller_free(struct caller_speller *speller)
{
    vector_free(&speller->frames);
    buffer_free(&speller->spelling);
}

#include "stages/encode/binary_parts.h"

#include <stdatomic.h>

#include "formats/sample/gcov.h"

enum { NODES_PER_SHARD = 4096 };

#define NOT_SELECTED UINT64_MAX

// A slot for each name of the pool. Every thread that fills one stores the same value.
typedef const struct name *_Atomic name_slot;

static inline void note_name(name_slot *used, const struct name *name)
{
    if (!atomic_load_explicit(&used[name->id], memory_order_relaxed))
        atomic_store_explicit(&used[name->id], name, memory_order_relaxed);
}

static void note_names(name_slot *used, const struct record *record, bool with_vtables)
{
    record_prefetch_parts(record);
    note_name(used, record->name);
    for (size_t i = 0; i < record->targets.count; i++)
        note_name(used, record->targets.items[i].name);
    for (size_t i = 0; with_vtables && i < record_vtables(record)->count; i++)
        note_name(used, record_vtables(record)->items[i].name);
    for (size_t i = 0; i < record->inlinees.count; i++)
        note_names(used, record->inlinees.items[i].record, with_vtables);
}

// A placeholder that leads to no record is in no context.
static void note_callers(name_slot *used, const struct listing *listing)
{
    bool *is_caller = allocate_zeroed(bool, listing->nodes.count);
    for (size_t i = listing->nodes.count; i-- > 0;) {
        const struct listed_node *node = &listing->nodes.items[i];
        if (is_caller[i] && !node_has_record(node))
            note_name(used, node->name);
        if ((is_caller[i] || node_has_record(node)) && node->caller != NO_CALLER)
            is_caller[node->caller] = true;
    }
    free(is_caller);
}

static void build_name_table(struct encoder *encoder)
{
    const struct listing *listing = encoder->listing;
    uint32_t pool_size = name_pool_size(listing->profile->names);
    name_slot *used = allocate_zeroed(name_slot, pool_size);
#pragma omp parallel num_threads(encoder->threads)
    {
#pragma omp single nowait
        note_callers(used, listing);
#pragma omp for schedule(dynamic, 64)
        for (size_t i = 0; i < listing->nodes.count; i++)
            if (node_has_record(&listing->nodes.items[i]))
                note_names(used, listing->nodes.items[i].record, encoder->encoding->syntax.has_vtables);
    }
    for (size_t i = 0; i < pool_size; i++)
        if (used[i])
            vector_push(&encoder->table.names, used[i]);
    free((void *)used);
    name_table_finish(&encoder->table, listing->profile->names, encoder->threads);
}

struct encoder encoder_create(const struct listing *listing, const struct encoding *encoding, int threads)
{
    struct encoder encoder = {.listing = listing, .encoding = encoding, .shards = shards_plan(listing)};
    encoder.threads = encoder.shards.count > 1 ? threads : 1;
    build_name_table(&encoder);
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    vector_free(&encoder->shards);
    name_table_free(&encoder->table);
}

static uint32_t key_of(const struct encoder *encoder, const struct listed_node *node)
{
    return encoder->listing->profile->traits.has_contexts ? node->rank : encoder->table.indexes[node->name->id];
}

struct record_place {
    uint64_t offset;
    uint32_t key;
};

// Offsets count from the start of the shard.
static void encode_shard(const struct encoder *encoder, struct shard shard, enum selection selection,
                         struct record_place *places, struct buffer *records, struct buffer *metadata)
{
    struct record_writer writer = {.syntax = encoder->encoding->syntax, .name_indexes = encoder->table.indexes};
    for (size_t position = shard.begin; position < shard.end; position++) {
        listing_prefetch(encoder->listing, position);
        const struct listed_node *node = listing_hottest(encoder->listing, position);
        uint32_t key = key_of(encoder, node);
        bool is_selected = selection != (node->record->inlinees.count ? SELECT_FLAT : SELECT_NESTED);
        places[position] = (struct record_place){is_selected ? records->count : NOT_SELECTED, key};
        if (encoder->encoding->format == FORMAT_GCOV)
            gcov_put_function(records, node->record, &encoder->table);
        else if (is_selected)
            record_writer_put(&writer, node->record, key, records);
        if (metadata)
            table_put_metadata(metadata, node->record, key, &encoder->listing->profile->traits, &encoder->table);
    }
    record_writer_free(&writer);
}

// The table is in the order of the records, or with contexts in the order of their keys.
static void join_offsets(const struct encoder *encoder, const struct record_place *places, const pieces *records,
                         struct buffer *out)
{
    struct record_place *entries = allocate(struct record_place, encoder->listing->hottest.count);
    size_t count = 0;
    uint64_t shard_offset = 0;
    for (size_t i = 0; i < encoder->shards.count; i++) {
        for (size_t at = encoder->shards.items[i].begin; at < encoder->shards.items[i].end; at++) {
            if (places[at].offset == NOT_SELECTED)
                continue;
            size_t slot = encoder->listing->profile->traits.has_contexts ? places[at].key : count;
            entries[slot] = (struct record_place){shard_offset + places[at].offset, places[at].key};
            count++;
        }
        shard_offset += records->items[i].count;
    }
    buffer_put_uleb(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_put_uleb(out, entries[i].key);
        buffer_put_uleb(out, entries[i].offset);
    }
    free(entries);
}

void encode_records(const struct encoder *encoder, enum selection selection, pieces *records, pieces *offset_table,
                    pieces *metadata)
{
    size_t count = encoder->shards.count;
    struct record_place *places = allocate(struct record_place, encoder->listing->hottest.count);
    struct buffer *record_pieces = vector_extend(records, count);
    struct buffer *metadata_pieces = metadata ? vector_extend(metadata, count) : NULL;
#pragma omp parallel for schedule(dynamic) num_threads(encoder->threads)
    for (size_t i = 0; i < count; i++) {
        // Buffers that lay side by side would share a cache line between threads.
        struct buffer own_records = {0};
        struct buffer own_metadata = {0};
        encode_shard(encoder, encoder->shards.items[i], selection, places, &own_records,
                     metadata_pieces ? &own_metadata : NULL);
        record_pieces[i] = own_records;
        if (metadata_pieces)
            metadata_pieces[i] = own_metadata;
    }
    if (offset_table)
        join_offsets(encoder, places, records, pieces_add(offset_table));
    free(places);
}

void encode_contexts(const struct encoder *encoder, pieces *contexts)
{
    const struct listing *listing = encoder->listing;
    bool has_contexts = listing->profile->traits.has_contexts;
    buffer_put_uleb(pieces_add(contexts), has_contexts ? listing->hottest.count : 0);
    size_t count = has_contexts ? (listing->nodes.count + NODES_PER_SHARD - 1) / NODES_PER_SHARD : 0;
    struct buffer *shards = vector_extend(contexts, count);
#pragma omp parallel for schedule(dynamic) num_threads(encoder->threads) if (count > 1)
    for (size_t i = 0; i < count; i++) {
        struct buffer own = {0};
        table_put_contexts(&own, listing, i * NODES_PER_SHARD, MIN((i + 1) * NODES_PER_SHARD, listing->nodes.count),
                           &encoder->table);
        shards[i] = own;
    }
}

void encode_summary(const struct encoder *encoder, struct buffer *out)
{
    struct summary summary = summary_compute(encoder->listing->profile, true, encoder->threads);
    table_put_summary(out, &summary);
}

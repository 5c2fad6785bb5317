#include "formats/sample/binary_records.h"

static void put_block(struct record_writer *writer, uint64_t type, struct bytes payload)
{
    buffer_put_uleb(&writer->blocks, type);
    if (writer->syntax.layout == LAYOUT_TYPIFIED)
        buffer_put_u64(&writer->blocks, payload.size);
    else
        buffer_put_uleb(&writer->blocks, payload.size);
    buffer_put(&writer->blocks, payload.data, payload.size);
}

static void put_blocks(struct record_writer *writer, const struct record *record, bool is_top, struct buffer *out)
{
    size_t count = 0;
    writer->blocks.count = 0;
    for (const struct block_type *type = block_types; type < block_types + block_type_count; type++) {
        writer->payload.count = 0;
        bool is_required = type->id == BLOCK_LBR && writer->syntax.layout == LAYOUT_TYPIFIED;
        if (type->put(writer, record, is_top, &writer->payload) || is_required) {
            put_block(writer, type->id, buffer_bytes(&writer->payload));
            count++;
        }
    }
    for (size_t i = 0; record->extras && i < record->extras->blocks.count; i++, count++)
        put_block(writer, record->extras->blocks.items[i].type, record->extras->blocks.items[i].payload);
    buffer_put_uleb(out, count);
    buffer_put(out, writer->blocks.items, writer->blocks.count);
}

static void put_vtables(const struct record_writer *writer, const named_count_list *vtables, struct buffer *out)
{
    size_t place_count = 0;
    for (size_t next = 0; next < vtables->count; place_count++)
        named_counts_at(vtables, vtables->items[next].location, &next);
    buffer_put_uleb(out, place_count);
    for (size_t next = 0; next < vtables->count;) {
        binary_put_location(out, vtables->items[next].location);
        named_count_list here = named_counts_at(vtables, vtables->items[next].location, &next);
        buffer_put_uleb(out, here.count);
        for (size_t i = 0; i < here.count; i++) {
            buffer_put_uleb(out, writer->name_indexes[here.items[i].name->id]);
            buffer_put_uleb(out, here.items[i].count);
        }
    }
}

static void put_body(struct record_writer *writer, const struct record *record, bool is_top, struct buffer *out)
{
    record_prefetch_parts(record);
    if (writer->syntax.layout == LAYOUT_PLAIN)
        block_types[BLOCK_LBR].put(writer, record, false, out);
    else
        put_blocks(writer, record, is_top, out);
    buffer_put_uleb(out, record->inlinees.count);
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct callee *inlinee = &record->inlinees.items[i];
        binary_put_location(out, inlinee->location);
        buffer_put_uleb(out, writer->name_indexes[inlinee->name->id]);
        put_body(writer, inlinee->record, false, out);
    }
    if (writer->syntax.has_vtables)
        put_vtables(writer, record_vtables(record), out);
}

void record_writer_put(struct record_writer *writer, const struct record *record, uint64_t key, struct buffer *out)
{
    if (writer->syntax.layout == LAYOUT_PLAIN)
        buffer_put_uleb(out, record->head);
    buffer_put_uleb(out, key);
    put_body(writer, record, true, out);
}

void record_writer_free(struct record_writer *writer)
{
    vector_free(&writer->targets);
    buffer_free(&writer->blocks);
    buffer_free(&writer->payload);
}

#include <inttypes.h>

#include "formats/sample/binary_records.h"

enum { LEAST_INLINEE_SIZE = 5 };

void record_reader_reject(struct record_reader *reader, const char *problem)
{
    if (!reader->cursor.overrun)
        reader->problem = problem;
    cursor_fail(&reader->cursor);
}

static void take_payload(struct record_reader *reader, const struct block_type *type, struct bytes payload,
                         struct record *record, bool is_top)
{
    struct cursor rest = reader->cursor;
    reader->cursor = cursor_over(payload);
    type->take(reader, record, is_top);
    if (reader->cursor.left)
        record_reader_reject(reader, "a block is longer than its contents");
    else if (reader->cursor.overrun && !reader->problem)
        reader->problem = "a block is shorter than its contents";
    if (!reader->cursor.overrun)
        reader->cursor = rest;
}

static const struct block_type *find_block_type(uint64_t id)
{
    for (size_t i = 0; i < block_type_count; i++)
        if (block_types[i].id == id)
            return &block_types[i];
    return NULL;
}

static void take_blocks(struct record_reader *reader, struct record *record, bool is_top)
{
    struct cursor *cursor = &reader->cursor;
    uint64_t known_seen = 0;
    for (uint64_t left = cursor_uleb(cursor); left; left--) {
        uint64_t id = cursor_uleb(cursor);
        uint64_t size = reader->syntax.layout == LAYOUT_TYPIFIED ? cursor_u64(cursor) : cursor_uleb(cursor);
        struct bytes payload = cursor_bytes(cursor, size);
        if (cursor->overrun)
            return;
        const struct block_type *type = find_block_type(id);
        if (reader->block_list)
            buffer_format(reader->block_list, "  Type: %" PRIu64 " (%s), Payload size: %" PRIu64 "\n", id,
                          type ? type->name : "unknown", size);
        if (!type) {
            opaque_block_list *blocks = &record_need_extras(reader->sum.arena, record)->blocks;
            size_t end = blocks->count;
            payload.data = arena_copy(reader->sum.arena, payload.data, payload.size);
            list_insert(reader->sum.arena, blocks, end, (struct opaque_block){id, payload});
            reader->found_opaque_blocks = true;
        } else if (known_seen & UINT64_C(1) << (type - block_types)) {
            record_reader_reject(reader, "a function has two blocks of one type");
        } else {
            known_seen |= UINT64_C(1) << (type - block_types);
            take_payload(reader, type, payload, record, is_top);
        }
    }
}

static void take_vtables(struct record_reader *reader, struct record *record)
{
    struct cursor *cursor = &reader->cursor;
    reader->named.count = 0;
    for (uint64_t places = cursor_uleb(cursor); places && !cursor->overrun; places--) {
        struct location location = record_reader_location(reader);
        for (uint64_t left = cursor_uleb(cursor); left && !cursor->overrun; left--) {
            const struct name *name = record_reader_name(reader);
            vector_push(&reader->named, (struct named_count){location, name, cursor_uleb(cursor)});
        }
    }
    if (!reader->named.count)
        return;
    named_count_list *vtables = &record_need_extras(reader->sum.arena, record)->vtables;
    list_assign(reader->sum.arena, vtables, reader->named.items, reader->named.count);
}

static void take_body(struct record_reader *reader, struct record *record, size_t depth);

// Returns whether their places rise.
static bool take_inlinees(struct record_reader *reader, struct record *record, size_t depth)
{
    struct cursor *cursor = &reader->cursor;
    uint64_t count = cursor_uleb(cursor);
    // The callers' later inlinees need room too, or a false count could claim memory at every level.
    if (!count || !cursor_check_count(cursor, saturating_add(count, reader->awaited), LEAST_INLINEE_SIZE))
        return true;
    callee_list *inlinees = &record->inlinees;
    *inlinees = (callee_list){arena_array(reader->sum.arena, struct callee, count), 0, (uint32_t)count};
    bool is_rising = true;
    size_t awaited = reader->awaited;
    for (uint64_t least = 0; inlinees->count < inlinees->capacity;) {
        struct location location = record_reader_location(reader);
        const struct name *name = record_reader_name_at(reader, cursor_count(cursor));
        if (cursor->overrun)
            break;
        if (reader->block_list)
            buffer_format(reader->block_list, "Function: %s (inlined at depth %zu)\n", name->text, depth + 1);
        struct record *inlinee = record_create(reader->sum.arena, name);
        inlinees->items[inlinees->count++] = (struct callee){location, name, inlinee};
        is_rising &= location_order(location) >= least;
        least = location_order(location) + 1;
        reader->awaited = awaited + count - inlinees->count;
        take_body(reader, inlinee, depth + 1);
    }
    reader->awaited = awaited;
    return is_rising;
}

static void take_body(struct record_reader *reader, struct record *record, size_t depth)
{
    if (depth >= PROFILE_MAX_DEPTH) {
        record_reader_reject(reader, PROFILE_TOO_DEEP);
        return;
    }
    reader->is_in_order = true;
    if (reader->syntax.layout == LAYOUT_PLAIN)
        block_types[BLOCK_LBR].take(reader, record, false);
    else
        take_blocks(reader, record, depth == 0);
    bool is_in_order = reader->is_in_order;
    is_in_order &= take_inlinees(reader, record, depth);
    if (reader->syntax.has_vtables)
        take_vtables(reader, record);
    if ((!is_in_order || record->extras) && !reader->cursor.overrun)
        record_normalize(&reader->sum, record);
}

uint64_t record_reader_key(struct record_reader *reader, struct record *record)
{
    if (reader->syntax.layout == LAYOUT_PLAIN)
        record->head = cursor_uleb(&reader->cursor);
    return cursor_uleb(&reader->cursor);
}

void record_reader_take(struct record_reader *reader, struct record *record)
{
    take_body(reader, record, 0);
}

void record_reader_free(struct record_reader *reader)
{
    vector_free(&reader->named);
}

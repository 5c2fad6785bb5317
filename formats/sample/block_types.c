// The payloads of typed blocks.
#include "formats/sample/binary_records.h"

enum { LEAST_LINE_SIZE = 4 };

static bool put_lbr(struct record_writer *writer, const struct record *record, bool with_head, struct buffer *out)
{
    if (with_head)
        buffer_put_uleb(out, record->head);
    buffer_put_uleb(out, record->total);
    buffer_put_uleb(out, record->lines.count);
    size_t next_target = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        const struct line_count *line = &record->lines.items[i];
        binary_put_location(out, line->location);
        buffer_put_uleb(out, line->count);
        writer->targets.count = 0;
        if (next_target < record->targets.count)
            record_hottest_targets(record, line->location, &next_target, &writer->targets);
        buffer_put_uleb(out, writer->targets.count);
        for (size_t j = 0; j < writer->targets.count; j++) {
            buffer_put_uleb(out, writer->name_indexes[writer->targets.items[j].name->id]);
            buffer_put_uleb(out, writer->targets.items[j].count);
        }
    }
    return record->total || record->lines.count || (with_head && record->head);
}

static void take_lbr(struct record_reader *reader, struct record *record, bool with_head)
{
    struct cursor *cursor = &reader->cursor;
    if (with_head)
        record->head = cursor_uleb(cursor);
    record->total = cursor_uleb(cursor);
    uint32_t count = (uint32_t)cursor_check_count(cursor, cursor_uleb(cursor), LEAST_LINE_SIZE);
    if (!count)
        return;
    record->lines = (line_list){arena_array(reader->sum.arena, struct line_count, count), count, count};
    reader->named.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct location location = record_reader_location(reader);
        record->lines.items[i] = (struct line_count){location, cursor_uleb(cursor)};
        for (uint64_t left = cursor_uleb(cursor); left && !cursor->overrun; left--) {
            const struct name *name = record_reader_name(reader);
            vector_push(&reader->named, (struct named_count){location, name, cursor_uleb(cursor)});
        }
    }
    list_assign(reader->sum.arena, &record->targets, reader->named.items, reader->named.count);
}

const struct block_type block_types[] = {
    {BLOCK_LBR, "LBR", put_lbr, take_lbr},
};

const size_t block_type_count = COUNT_OF(block_types);

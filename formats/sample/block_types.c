// The payloads of typed blocks.
#include "formats/sample/binary_records.h"

enum { LBR_HEAD_NUMBERS = 3, LINE_NUMBERS = 4 };

static bool put_lbr(struct record_writer *writer, const struct record *record, bool with_head, struct buffer *out)
{
    size_t numbers = LBR_HEAD_NUMBERS + (size_t)record->lines.count * LINE_NUMBERS + (size_t)record->targets.count * 2;
    vector_reserve(out, numbers * LEB_LONGEST);
    uint8_t *at = out->items + out->count;
    if (with_head)
        at = write_count(at, record->head);
    at = write_uleb(write_count(at, record->total), record->lines.count);
    const uint32_t *name_indexes = writer->name_indexes;
    const struct record copy = *record; // For all that the compiler knows, each byte written could change the record.
    size_t next_target = 0;
    for (size_t i = 0; i < copy.lines.count; i++) {
        struct line_count line = copy.lines.items[i];
        named_count_list targets = record_hottest_targets(&copy, line.location, &next_target, &writer->targets);
        at = write_uleb(write_uleb(at, line.location.line), line.location.discriminator);
        at = write_uleb(write_count(at, line.count), targets.count);
        for (size_t j = 0; j < targets.count; j++)
            at = write_count(write_count(at, name_indexes[targets.items[j].name->id]), targets.items[j].count);
    }
    out->count = (size_t)(at - out->items);
    return record->total || record->lines.count || (with_head && record->head);
}

static void take_lbr(struct record_reader *reader, struct record *record, bool with_head)
{
    struct cursor *cursor = &reader->cursor;
    if (with_head)
        record->head = cursor_uleb(cursor);
    record->total = cursor_count(cursor);
    uint32_t count = (uint32_t)cursor_check_count(cursor, cursor_uleb(cursor), LINE_NUMBERS);
    if (!count)
        return;
    record->lines = (line_list){arena_array(reader->sum.arena, struct line_count, count), count, count};
    reader->named.count = 0;
    for (uint64_t i = 0, least = 0; i < count; i++) {
        struct location location = record_reader_location(reader);
        record->lines.items[i] = (struct line_count){location, cursor_count(cursor)};
        uint64_t targets = cursor_uleb(cursor);
        reader->is_in_order &= (location_order(location) >= least) & (targets <= 1);
        least = location_order(location) + 1;
        for (; targets && !cursor->overrun; targets--) {
            const struct name *name = record_reader_name_at(reader, cursor_count(cursor));
            vector_push(&reader->named, (struct named_count){location, name, cursor_count(cursor)});
        }
    }
    list_assign(reader->sum.arena, &record->targets, reader->named.items, reader->named.count);
}

const struct block_type block_types[] = {
    {BLOCK_LBR, "LBR", put_lbr, take_lbr},
};

const size_t block_type_count = COUNT_OF(block_types);

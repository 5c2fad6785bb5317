// The payloads of typed blocks.
#include <limits.h>

#include "formats/sample/binary_records.h"

enum { LEAST_LINE_SIZE = 4 };

#define LEB_MORE_BITS UINT32_C(0x80808080)

// These two are write_uleb and cursor_uleb for numbers whose length cannot be predicted: up to four bytes, no jump
// depends on it.

static inline uint8_t *write_count(uint8_t *at, uint64_t count)
{
    if (count >> 4 * LEB_BITS)
        return write_uleb(at, count);
    uint32_t word = (uint32_t)count;
    word = (word & 0x7f) | (word << 1 & 0x7f00) | (word << 2 & 0x7f0000) | (word << 3 & 0x7f000000);
    int unused_bits = __builtin_clz(word | 1) / CHAR_BIT * CHAR_BIT;
    word |= LEB_MORE_BITS >> CHAR_BIT >> unused_bits;
    memcpy(at, &word, sizeof word);
    return at + sizeof word - unused_bits / CHAR_BIT;
}

static inline uint64_t take_count(struct cursor *cursor)
{
    uint32_t word = LEB_MORE_BITS;
    if (cursor->left >= sizeof word)
        memcpy(&word, cursor->at, sizeof word);
    uint32_t ends = ~word & LEB_MORE_BITS;
    if (!ends)
        return cursor_uleb(cursor);
    size_t length = (size_t)__builtin_ctz(ends) / CHAR_BIT + 1;
    cursor->at += length;
    cursor->left -= length;
    word &= ends ^ (ends - 1);
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
}

static bool put_lbr(struct record_writer *writer, const struct record *record, bool with_head, struct buffer *out)
{
    if (with_head)
        buffer_put_uleb(out, record->head);
    buffer_put_uleb(out, record->total);
    buffer_put_uleb(out, record->lines.count);
    vector_reserve(out,
                   ((size_t)record->lines.count * LEAST_LINE_SIZE + (size_t)record->targets.count * 2) * LEB_LONGEST);
    uint8_t *at = out->items + out->count;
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
    record->total = take_count(cursor);
    uint32_t count = (uint32_t)cursor_check_count(cursor, cursor_uleb(cursor), LEAST_LINE_SIZE);
    if (!count)
        return;
    record->lines = (line_list){arena_array(reader->sum.arena, struct line_count, count), count, count};
    reader->named.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct location location = record_reader_location(reader);
        record->lines.items[i] = (struct line_count){location, take_count(cursor)};
        for (uint64_t left = cursor_uleb(cursor); left && !cursor->overrun; left--) {
            const struct name *name = record_reader_name_at(reader, take_count(cursor));
            vector_push(&reader->named, (struct named_count){location, name, take_count(cursor)});
        }
    }
    list_assign(reader->sum.arena, &record->targets, reader->named.items, reader->named.count);
}

const struct block_type block_types[] = {
    {BLOCK_LBR, "LBR", put_lbr, take_lbr},
};

const size_t block_type_count = COUNT_OF(block_types);

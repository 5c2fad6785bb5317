#include <ctype.h>

#include "base/digits.h"
#include "base/text_lines.h"
#include "formats/counts/text_counts.h"

enum { DECIMAL = 10, HEXADECIMAL = 16, LONGEST_QUOTE = 80 };

enum line_kind { LINE_RANGE, LINE_BRANCH, LINE_ADDRESS, LINE_LENGTH, LINE_CONTEXT, LINE_OTHER, LINE_NONE };

static const char *const line_descriptions[] = {
    [LINE_RANGE] = "a range, FROM-TO:COUNT",
    [LINE_BRANCH] = "a branch, FROM->TO:COUNT",
    [LINE_ADDRESS] = "an address, ADDRESS:COUNT",
    [LINE_LENGTH] = "the length of a list",
};

struct line {
    enum line_kind kind;
    struct bytes text;
    struct counted_pair entry; // An address is in `from`, and a length in `count`.
};

struct reader {
    struct text_lines lines;
    struct line line; // The next one that is no comment.
    struct text_block *block;
};

static bool take_number(struct cursor *cursor, unsigned base, uint64_t *value)
{
    size_t before = cursor->left;
    for (*value = 0; cursor->left && digit_value(*cursor->at) < base;)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(cursor_u8(cursor)), value))
            return false;
    return cursor->left < before;
}

bool cursor_take_hex(struct cursor *cursor, uint64_t *value)
{
    cursor_take_text(cursor, "0x");
    return take_number(cursor, HEXADECIMAL, value);
}

static void skip_blanks(struct cursor *cursor)
{
    while (cursor->left && is_line_blank(*cursor->at))
        cursor_skip(cursor, 1);
}

static bool take_separator(struct cursor *cursor, const char *separator)
{
    skip_blanks(cursor);
    bool taken = cursor_take_text(cursor, separator);
    skip_blanks(cursor);
    return taken;
}

static enum line_kind parse_line(struct bytes text, struct counted_pair *entry)
{
    if (text.data[0] == '[' && text.data[text.size - 1] == ']')
        return LINE_CONTEXT;
    struct cursor cursor = cursor_over(text);
    if (take_number(&cursor, DECIMAL, &entry->count) && !cursor.left)
        return LINE_LENGTH;
    cursor = cursor_over(text);
    if (!cursor_take_hex(&cursor, &entry->pair.from))
        return LINE_OTHER;
    enum line_kind kind = LINE_ADDRESS;
    if (take_separator(&cursor, "->"))
        kind = LINE_BRANCH;
    else if (take_separator(&cursor, "-"))
        kind = LINE_RANGE;
    if (kind != LINE_ADDRESS && !cursor_take_hex(&cursor, &entry->pair.to))
        return LINE_OTHER;
    return take_separator(&cursor, ":") && take_number(&cursor, DECIMAL, &entry->count) && !cursor.left ? kind
                                                                                                        : LINE_OTHER;
}

static void read_comment(struct cursor comment, struct text_block *block)
{
    if (take_separator(&comment, "build_id:")) {
        cursor_take_text(&comment, "0x");
        block->build_id.count = 0;
        for (; comment.left >= 2 && isxdigit(comment.at[0]) && isxdigit(comment.at[1]); cursor_skip(&comment, 2))
            buffer_put_u8(&block->build_id,
                          (uint8_t)(digit_value(comment.at[0]) * HEXADECIMAL + digit_value(comment.at[1])));
    } else if (comment.left && *comment.at == '/') {
        free(block->binary_path);
        block->binary_path = memory_require(strndup((const char *)comment.at, comment.left));
    }
}

static void advance(struct reader *reader)
{
    struct line *line = &reader->line;
    while (text_lines_next(&reader->lines, &line->text)) {
        struct cursor cursor = cursor_over(line->text);
        if (cursor_take_text(&cursor, "//")) {
            if (reader->block)
                read_comment(cursor, reader->block);
        } else if (*cursor.at != '#') {
            line->kind = parse_line(line->text, &line->entry);
            return;
        }
    }
    line->kind = LINE_NONE;
}

bool text_counts_recognize(struct bytes start)
{
    // A lone number may also be the count line of a perf script sample, or a frame of its call chain.
    struct reader reader = {.lines = text_lines_over(start)};
    bool has_length = false;
    bool are_all_zero = true;
    for (advance(&reader); reader.line.kind == LINE_LENGTH || reader.line.kind == LINE_CONTEXT; advance(&reader))
        if (reader.line.kind == LINE_LENGTH) {
            has_length = true;
            are_all_zero &= reader.line.entry.count == 0;
        }
    return has_length && (reader.line.kind <= LINE_ADDRESS || (reader.line.kind == LINE_NONE && are_all_zero));
}

static bool expect(const struct reader *reader, enum line_kind kind, struct error *error)
{
    const struct line *line = &reader->line;
    if (line->kind == LINE_NONE)
        return fail(error, "the text is cut short: expected %s", line_descriptions[kind]);
    return line->kind == kind || fail(error, "expected %s, but found '%.*s'", line_descriptions[kind],
                                      (int)MIN(line->text.size, LONGEST_QUOTE), (const char *)line->text.data);
}

static bool read_list(struct reader *reader, enum line_kind kind, struct error *error)
{
    if (!expect(reader, LINE_LENGTH, error))
        return false;
    uint64_t left = reader->line.entry.count;
    for (advance(reader); left > 0; left--, advance(reader)) {
        if (!expect(reader, kind, error))
            return false;
        struct counted_pair entry = reader->line.entry;
        if (kind == LINE_ADDRESS)
            vector_push(&reader->block->addresses, (struct address_count){entry.pair.from, entry.count});
        else
            vector_push(&reader->block->by_kind[kind == LINE_RANGE ? PAIR_RANGE : PAIR_BRANCH], entry);
    }
    return true;
}

// Looks past the ranges. An empty second list is autofdo's addresses if another list follows that is not of ranges.
static bool addresses_follow(struct reader ahead)
{
    ahead.block = NULL;
    bool is_empty = ahead.line.kind == LINE_LENGTH && ahead.line.entry.count == 0;
    advance(&ahead);
    if (!is_empty)
        return ahead.line.kind == LINE_ADDRESS;
    if (ahead.line.kind != LINE_LENGTH)
        return false;
    advance(&ahead);
    return ahead.line.kind != LINE_RANGE;
}

static bool read_block(struct reader *reader, struct error *error)
{
    struct text_block *block = reader->block;
    if (reader->line.kind == LINE_CONTEXT) {
        block->context = memory_require(strndup((const char *)reader->line.text.data + 1, reader->line.text.size - 2));
        advance(reader);
    }
    if (!read_list(reader, LINE_RANGE, error))
        return false;
    block->is_autofdo = !block->context && addresses_follow(*reader);
    return (!block->is_autofdo || read_list(reader, LINE_ADDRESS, error)) && read_list(reader, LINE_BRANCH, error);
}

bool text_counts_read(struct bytes text, const char *name, text_blocks *blocks, struct error *error)
{
    struct reader reader = {.lines = text_lines_over(text)};
    for (advance(&reader); reader.line.kind != LINE_NONE;) {
        vector_push(blocks, (struct text_block){.line = reader.lines.number});
        reader.block = &vector_last(blocks);
        if (!read_block(&reader, error))
            return fail_in(error, "%s:%zu", name, reader.lines.number);
    }
    return true;
}

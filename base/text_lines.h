// The lines of a text as people save it: without a byte-order mark, line ends of any kind, the blanks around a line,
// or empty lines.
#pragma once

#include "base/cursor.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct text_lines {
    struct cursor rest;
    size_t number; // Of the line that was given last, from 1.
};

static inline bool cursor_take_text(struct cursor *cursor, const char *text)
{
    size_t length = strlen(text);
    if (cursor->left < length || memcmp(cursor->at, text, length) != 0)
        return false;
    cursor_skip(cursor, length);
    return true;
}

static inline bool is_line_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static inline struct text_lines text_lines_over(struct bytes text)
{
    struct text_lines lines = {.rest = cursor_over(text)};
    cursor_take_text(&lines.rest, BYTE_ORDER_MARK);
    return lines;
}

// False at the end of the text.
static inline bool text_lines_next(struct text_lines *lines, struct bytes *line)
{
    while (lines->rest.left) {
        size_t length = 0;
        while (length < lines->rest.left && lines->rest.at[length] != '\n' && lines->rest.at[length] != '\r')
            length++;
        *line = cursor_bytes(&lines->rest, length);
        cursor_take_text(&lines->rest, "\r");
        cursor_take_text(&lines->rest, "\n");
        lines->number++;
        while (line->size && is_line_blank(line->data[line->size - 1]))
            line->size--;
        while (line->size && is_line_blank(line->data[0]))
            *line = (struct bytes){line->data + 1, line->size - 1};
        if (line->size)
            return true;
    }
    return false;
}

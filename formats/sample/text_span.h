// Takes lines, words and numbers off the text of a sample profile.
#pragma once

#include <limits.h>

#include "base/text_lines.h"

enum { TAB_WIDTH = 8, SAFE_DIGITS = 19 };

#define EIGHT_SPACES UINT64_C(0x2020202020202020)

struct span {
    const char *at, *end;
};

static inline struct span span_of(struct bytes bytes)
{
    return (struct span){(const char *)bytes.data, (const char *)bytes.data + bytes.size};
}

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_space(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static inline void skip_spaces(struct span *span)
{
    while (span->at < span->end && is_space(*span->at))
        span->at++;
}

static inline bool take_text(struct span *span, const char *text)
{
    if (span_length(*span) < strlen(text) || memcmp(span->at, text, strlen(text)) != 0)
        return false;
    span->at += strlen(text);
    return true;
}

static inline bool take_number(struct span *span, uint64_t *number)
{
    const char *at = span->at;
    uint64_t value = 0;
    for (; at < span->end && is_digit(*at); at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (at - span->at >= SAFE_DIGITS && value > (UINT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *number = value;
    bool found = at > span->at;
    span->at = at;
    return found;
}

static inline bool at_word_end(struct span span)
{
    return span.at == span.end || is_space(*span.at);
}

// Takes `:NUMBER` off the end, unless that would leave nothing.
static inline bool take_last_number(struct span *span, uint64_t *number)
{
    struct span digits = {span->end, span->end};
    while (digits.at > span->at && is_digit(digits.at[-1]))
        digits.at--;
    if (digits.at - span->at < 2 || digits.at[-1] != ':')
        return false;
    span->end = digits.at - 1;
    return take_number(&digits, number);
}

// Up to the last eight bytes before `end`. Lines deep in inlined code are mostly indentation.
static inline size_t count_spaces(const char *start, const char *end)
{
    const char *at = start;
    for (uint64_t word = 0; (size_t)(end - at) >= sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        if (word != EIGHT_SPACES)
            return (size_t)(at - start) + (size_t)__builtin_ctzll(word ^ EIGHT_SPACES) / CHAR_BIT;
    }
    return (size_t)(at - start);
}

// Takes a line without the blanks at its end, and counts the columns of those at its start.
static inline struct span take_line(struct span *text, char line_end, size_t *indent)
{
    const char *end = memchr(text->at, line_end, span_length(*text));
    struct span line = {text->at, end ? end : text->end};
    text->at = end ? end + 1 : text->end;
    while (line.end > line.at && is_space(line.end[-1]))
        line.end--;
    size_t column = MIN(count_spaces(line.at, text->end), span_length(line));
    line.at += column;
    for (; line.at < line.end && is_line_blank((uint8_t)*line.at); line.at++)
        column += *line.at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
    *indent = column;
    return line;
}

#include "formats/memprof/yaml/shape.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/numbers.h"

enum { LONGEST_MAPPING = 4096 };

// A word may not start with a dot, because `...` ends a document.
static inline size_t word_size(const uint8_t *start, const uint8_t *end)
{
    __extension__ static const bool is_in_word[UINT8_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true,
        ['.'] = true,         ['$'] = true,         ['/'] = true};
    const uint8_t *at = start;
    while (at < end && is_in_word[*at])
        at++;
    return at > start && *start == '.' ? 0 : (size_t)(at - start);
}

// Skips blanks, line ends and comments. Gives 0 at the end of the text, and SIZE_MAX if it finds more on the same line.
static size_t next_indent(struct bytes rest)
{
    const uint8_t *line = NULL;
    bool in_comment = false;
    for (const uint8_t *at = rest.data; at < rest.data + rest.size; at++) {
        if (is_line_end(*at)) {
            line = at + 1;
            in_comment = false;
        } else if (*at == '#' && at > rest.data) {
            in_comment = true;
        } else if (*at != ' ' && !in_comment) {
            return line ? (size_t)(at - line) : SIZE_MAX;
        }
    }
    return 0;
}

bool block_mapping_ends(struct bytes rest, size_t column)
{
    return next_indent(rest) < column;
}

struct bytes shape_extent(struct bytes text, size_t column)
{
    text.size = MIN(text.size, LONGEST_MAPPING);
    for (size_t size = column == IN_BRACES; size < text.size; size++) {
        uint8_t byte = text.data[size];
        if (column == IN_BRACES && byte == '}')
            return (struct bytes){text.data, size + 1};
        // libyaml counts characters and not bytes, and whether it takes a tab depends on the surroundings.
        if (!isascii(byte) || byte == '\t' || byte == '{' || byte == '[' || byte == '-' || byte == '&' || byte == '*')
            break;
        if (column != IN_BRACES && is_line_end(byte) &&
            block_mapping_ends((struct bytes){text.data + size, text.size - size}, column))
            return (struct bytes){text.data, size};
    }
    return (struct bytes){0};
}

struct lesson {
    yaml_parser_t parser;
    struct bytes mapping;
    size_t indent;             // What the parser's text has before the mapping.
    const uint8_t *scalar_end; // Of the last scalar, with its quote.
};

// Whether the next event has this type. A scalar must be a word, and its text is pointed into the mapping.
static bool learn_event(struct lesson *lesson, yaml_event_type_t type, struct event *event)
{
    yaml_event_t parsed;
    if (!yaml_parser_parse(&lesson->parser, &parsed))
        return false;
    *event = event_of(&parsed);
    bool is_learned = event->type == type;
    if (is_learned && type == YAML_SCALAR_EVENT) {
        const uint8_t *start = lesson->mapping.data + (parsed.start_mark.index - lesson->indent) + !event->is_bare;
        const uint8_t *end = lesson->mapping.data + (parsed.end_mark.index - lesson->indent) - !event->is_bare;
        struct bytes word = {start, word_size(start, end)};
        is_learned = word.size && start + word.size == end && bytes_equal(word, event->text);
        event->text = word;
        lesson->scalar_end = end + !event->is_bare;
    }
    yaml_event_delete(&parsed);
    return is_learned;
}

static bool learn_events(struct lesson *lesson, struct shape *shape)
{
    struct event other;
    struct event *event = shape->events;
    if (!learn_event(lesson, YAML_STREAM_START_EVENT, &other) ||
        !learn_event(lesson, YAML_DOCUMENT_START_EVENT, &other) ||
        !learn_event(lesson, YAML_MAPPING_START_EVENT, event++))
        return false;
    for (; learn_event(lesson, YAML_SCALAR_EVENT, event); event += 2)
        if (++shape->value_count > SHAPE_MOST_VALUES || !learn_event(lesson, YAML_SCALAR_EVENT, event + 1))
            return false;
    return shape->value_count && event->type == YAML_MAPPING_END_EVENT &&
           learn_event(lesson, YAML_DOCUMENT_END_EVENT, &other) && other.is_bare &&
           learn_event(lesson, YAML_STREAM_END_EVENT, &other);
}

bool shape_learn(struct shape *shape, struct bytes mapping, size_t column)
{
    *shape = (struct shape){.column = column};
    struct lesson lesson = {.mapping = mapping, .indent = column == IN_BRACES ? 0 : column};
    struct buffer indented = {0};
    buffer_put_repeated(&indented, ' ', lesson.indent);
    buffer_put(&indented, mapping.data, mapping.size);
    parser_open(&lesson.parser, buffer_bytes(&indented));
    bool is_learned = learn_events(&lesson, shape);
    yaml_parser_delete(&lesson.parser);
    buffer_free(&indented);
    if (!is_learned)
        return false;

    const uint8_t *at = mapping.data;
    for (size_t i = 0; i < shape->value_count; i++) {
        struct bytes value = *shape_value(shape, i);
        shape->fixed[i] = (struct bytes){at, (size_t)(value.data - at)};
        at = value.data + value.size;
    }
    const uint8_t *end = column == IN_BRACES ? mapping.data + mapping.size : lesson.scalar_end;
    shape->fixed[shape->value_count] = (struct bytes){at, (size_t)(end - at)};
    return true;
}

// For texts this short, calling memcmp would take longer than comparing.
static bool starts_with(const uint8_t *at, struct bytes start)
{
    enum { STEP = sizeof(uint64_t) };
    if (start.size < STEP) {
        for (size_t i = 0; i < start.size; i++)
            if (at[i] != start.data[i])
                return false;
        return true;
    }
    size_t last = start.size - STEP;
    for (size_t i = 0; i < last; i += STEP)
        if (memcmp(at + i, start.data + i, STEP) != 0)
            return false;
    return memcmp(at + last, start.data + last, STEP) == 0;
}

size_t shape_match(struct shape *shape, struct bytes text)
{
    const uint8_t *at = text.data;
    const uint8_t *end = text.data + text.size;
    for (size_t i = 0;; i++) {
        struct bytes fixed = shape->fixed[i];
        if (fixed.size > (size_t)(end - at) || !starts_with(at, fixed))
            return 0;
        at += fixed.size;
        if (i == shape->value_count)
            return (size_t)(at - text.data);
        struct bytes word = {at, word_size(at, end)};
        if (!word.size)
            return 0;
        *shape_value(shape, i) = word;
        at += word.size;
    }
}

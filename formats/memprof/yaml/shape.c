#include "formats/memprof/yaml/shape.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/numbers.h"

enum { LONGEST_NODE = 4096 };

// A word may not start with a dot or a dash, which may be syntax there.
static inline size_t word_size(const uint8_t *start, const uint8_t *end)
{
    __extension__ static const bool is_in_word[UINT8_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true,
        ['.'] = true,         ['$'] = true,         ['/'] = true,         ['-'] = true};
    const uint8_t *at = start;
    while (at < end && is_in_word[*at])
        at++;
    return at > start && (*start == '.' || *start == '-') ? 0 : (size_t)(at - start);
}

// Whether a node can be over where `rest` starts, by what follows the blanks, line ends and comments.
static bool node_ends(struct bytes rest, size_t layout)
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
            return layout == FLOW_ITEM ? *at == ',' || *at == ']' : line && (size_t)(at - line) < layout;
        }
    }
    return true;
}

struct bytes shape_extent(struct bytes text, size_t layout)
{
    text.size = MIN(text.size, LONGEST_NODE);
    for (size_t size = layout == FLOW_MAPPING; size < text.size; size++) {
        uint8_t byte = text.data[size];
        if (layout == FLOW_MAPPING && byte == '}')
            return (struct bytes){text.data, size + 1};
        if (layout == FLOW_ITEM && (byte == ',' || byte == ']'))
            return (struct bytes){text.data, size};
        if (is_block_layout(layout) && is_line_end(byte) &&
            node_ends((struct bytes){text.data + size, text.size - size}, layout))
            return (struct bytes){text.data, size};
        bool is_nested = byte == '{' || byte == '[' || (byte == ' ' && size && text.data[size - 1] == '-');
        // libyaml counts characters and not bytes, and whether it takes a tab depends on the surroundings.
        if (is_nested || byte == '&' || byte == '*' || byte == '!' || !isascii(byte) || byte == '\t')
            break;
    }
    return (struct bytes){0};
}

struct lesson {
    yaml_parser_t parser;
    struct bytes node;
    size_t indent;             // What the parser's text has before the node.
    const uint8_t *scalar_end; // Of the last scalar, with its quote.
};

// Whether the next event has this type. A scalar must be a word, and its text is pointed into the node.
static bool learn_event(struct lesson *lesson, yaml_event_type_t type, struct event *event)
{
    yaml_event_t parsed;
    if (!yaml_parser_parse(&lesson->parser, &parsed))
        return false;
    *event = event_of(&parsed);
    bool is_learned = event->type == type;
    if (is_learned && type == YAML_SCALAR_EVENT) {
        const uint8_t *start = lesson->node.data + (parsed.start_mark.index - lesson->indent) + !event->is_bare;
        const uint8_t *end = lesson->node.data + (parsed.end_mark.index - lesson->indent) - !event->is_bare;
        struct bytes word = {start, word_size(start, end)};
        is_learned = word.size && start + word.size == end && bytes_equal(word, event->text);
        event->text = word;
        lesson->scalar_end = end + !event->is_bare;
    }
    yaml_event_delete(&parsed);
    return is_learned;
}

static bool learn_node(struct lesson *lesson, struct shape *shape)
{
    struct event *event = shape->events;
    if (learn_event(lesson, YAML_SCALAR_EVENT, event)) {
        shape->value_count = shape->event_count = 1;
        return true;
    }
    if (event->type != YAML_MAPPING_START_EVENT || shape->layout == FLOW_ITEM)
        return false;
    for (event++; learn_event(lesson, YAML_SCALAR_EVENT, event); event += 2)
        if (++shape->value_count > SHAPE_MOST_VALUES || !learn_event(lesson, YAML_SCALAR_EVENT, event + 1))
            return false;
    shape->event_count = (2 * shape->value_count) + 2;
    return shape->value_count && event->type == YAML_MAPPING_END_EVENT;
}

static bool learn_document(struct lesson *lesson, struct shape *shape)
{
    struct event event;
    return learn_event(lesson, YAML_STREAM_START_EVENT, &event) &&
           learn_event(lesson, YAML_DOCUMENT_START_EVENT, &event) && event.is_bare && learn_node(lesson, shape) &&
           learn_event(lesson, YAML_DOCUMENT_END_EVENT, &event) && event.is_bare &&
           learn_event(lesson, YAML_STREAM_END_EVENT, &event);
}

bool shape_learn(struct shape *shape, struct bytes node, size_t layout)
{
    *shape = (struct shape){.layout = layout};
    struct lesson lesson = {.node = node, .indent = is_block_layout(layout) ? layout : 0};
    struct buffer indented = {0};
    buffer_put_repeated(&indented, ' ', lesson.indent);
    buffer_put(&indented, node.data, node.size);
    parser_open(&lesson.parser, buffer_bytes(&indented));
    bool is_learned = learn_document(&lesson, shape);
    yaml_parser_delete(&lesson.parser);
    buffer_free(&indented);
    if (!is_learned)
        return false;

    const uint8_t *at = node.data;
    for (size_t i = 0; i < shape->value_count; i++) {
        struct bytes value = *shape_value(shape, i);
        shape->fixed[i] = (struct bytes){at, (size_t)(value.data - at)};
        at = value.data + value.size;
    }
    const uint8_t *end = layout == FLOW_MAPPING ? node.data + node.size : lesson.scalar_end;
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
            break;
        struct bytes word = {at, word_size(at, end)};
        if (!word.size)
            return 0;
        *shape_value(shape, i) = word;
        at += word.size;
    }
    bool is_whole = shape->layout == FLOW_MAPPING || node_ends((struct bytes){at, (size_t)(end - at)}, shape->layout);
    return is_whole ? (size_t)(at - text.data) : 0;
}

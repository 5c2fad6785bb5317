// The shape of a mapping whose keys and values are all single words: its text with the values left open, as in
//
//     { Function: _, LineOffset: _, Column: _, IsInlineFrame: _ }
//
// Putting one word for another changes nothing of YAML's syntax. So once libyaml has parsed one such mapping, its
// events serve for every text of the same shape.
#pragma once

#include "formats/memprof/yaml/event.h"

#define IN_BRACES SIZE_MAX

enum { SHAPE_MOST_VALUES = 32 };

struct shape {
    size_t column; // Of the keys in block style, or IN_BRACES.
    size_t value_count;
    struct bytes fixed[SHAPE_MOST_VALUES + 1]; // Before, between and after the values.
    struct event events[(2 * SHAPE_MOST_VALUES) + 2];
};

static inline size_t shape_event_count(const struct shape *shape)
{
    return (2 * shape->value_count) + 2;
}

static inline struct bytes *shape_value(struct shape *shape, size_t position)
{
    return &shape->events[2 * (position + 1)].text;
}

static inline bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

// A quick guess at the mapping with which `text` starts. Empty if that seems to have no shape.
struct bytes shape_extent(struct bytes text, size_t column);
// Asks libyaml. False if `mapping` has no shape; else the shape points into it.
bool shape_learn(struct shape *shape, struct bytes mapping, size_t column);
// If `text` starts with this shape, puts its values into the shape's events and returns its size. Else zero.
size_t shape_match(struct shape *shape, struct bytes text);
// Whether a mapping in block style is over where `rest` starts.
bool block_mapping_ends(struct bytes rest, size_t column);

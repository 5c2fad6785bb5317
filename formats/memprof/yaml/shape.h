// The shape of a word, or of a mapping whose keys and values are all words: its text with the values left open, as in
//
//     { Function: _, LineOffset: _, Column: _, IsInlineFrame: _ }
//
// Putting one word for another changes nothing of YAML's syntax. So once libyaml has parsed one such node, its events
// serve for every text of the same shape.
#pragma once

#include "formats/memprof/yaml/event.h"

// A layout is the column at which a node in block style starts, or one of these.
#define FLOW_MAPPING SIZE_MAX
#define FLOW_ITEM (SIZE_MAX - 1) // A word in square brackets.

enum { SHAPE_MOST_VALUES = 32 };

struct shape {
    size_t layout;
    size_t value_count, event_count;
    struct bytes fixed[SHAPE_MOST_VALUES + 1]; // Before, between and after the values.
    struct event events[(2 * SHAPE_MOST_VALUES) + 2];
};

static inline bool is_block_layout(size_t layout)
{
    return layout < FLOW_ITEM;
}

// A mapping's events are its start, each key and value, and its end.
static inline struct bytes *shape_value(struct shape *shape, size_t position)
{
    return &shape->events[shape->event_count == 1 ? 0 : 2 * (position + 1)].text;
}

static inline bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

// A quick guess at the node with which `text` starts. Empty if that seems to have no shape.
struct bytes shape_extent(struct bytes text, size_t layout);
// Asks libyaml. False if `node` has no shape; else the shape points into it.
bool shape_learn(struct shape *shape, struct bytes node, size_t layout);
// If `text` starts with a whole node of this shape, puts its values into the shape's events and returns its size.
// Else zero.
size_t shape_match(struct shape *shape, struct bytes text);

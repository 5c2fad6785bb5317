// One step through a YAML text: a scalar, or the start or end of a list, a mapping or a document. Unlike libyaml's
// events these own nothing, so they can be kept and given again.
#pragma once

#include <yaml.h>

#include "base/cursor.h"
#include "base/memory.h"

struct event {
    yaml_event_type_t type;
    bool is_bare;      // It is written without quotes, brackets, `---` or `...`.
    struct bytes text; // Of a scalar.
    yaml_mark_t place;

    // A key that is given again need not be looked up again: it is `keys[key]`, unless `keys` is null.
    const char *const *keys;
    int key;
};

// `text` must outlive the parser.
static inline void parser_open(yaml_parser_t *parser, struct bytes text)
{
    if (!yaml_parser_initialize(parser))
        memory_exhausted();
    yaml_parser_set_input_string(parser, text.size ? text.data : (const uint8_t *)"", text.size);
}

// Its text points into `parsed`.
static inline struct event event_of(const yaml_event_t *parsed)
{
    struct event event = {.type = parsed->type, .place = parsed->start_mark};
    if (parsed->type == YAML_SCALAR_EVENT) {
        event.is_bare = parsed->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        event.text = (struct bytes){parsed->data.scalar.value, parsed->data.scalar.length};
    } else if (parsed->type == YAML_SEQUENCE_START_EVENT) {
        event.is_bare = parsed->data.sequence_start.style == YAML_BLOCK_SEQUENCE_STYLE;
    } else if (parsed->type == YAML_MAPPING_START_EVENT) {
        event.is_bare = parsed->data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE;
    } else if (parsed->type == YAML_DOCUMENT_START_EVENT) {
        event.is_bare = parsed->data.document_start.implicit;
    } else if (parsed->type == YAML_DOCUMENT_END_EVENT) {
        event.is_bare = parsed->data.document_end.implicit;
    }
    return event;
}

// 1 if it starts a list or mapping, -1 if it ends one, and else 0.
static inline int event_nesting(const struct event *event)
{
    return (event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_MAPPING_START_EVENT) -
           (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT);
}

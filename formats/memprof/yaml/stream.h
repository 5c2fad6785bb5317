// The events of a YAML text in order, with every alias written out. The first error sticks: after it there is no event.
#pragma once

#include "base/error.h"
#include "formats/memprof/yaml/anchors.h"
#include "formats/memprof/yaml/digest.h"

struct yaml_stream {
    struct event *next, *end; // The events at hand; there is always one.
    bool failed;
    struct error *error;
    const char *subject;  // The last key, for messages.
    struct buffer string; // See values_peek_string.

    struct bytes text;
    struct digest *digest;
    yaml_parser_t parser;
    yaml_event_t parsed;
    struct event current; // What was parsed.
    int open_brackets;
    struct anchors anchors;
    size_t replayed_size;
};

// Parses the digest of `text`, or with a null the text itself. Only then do errors have the right place.
void stream_init(struct yaml_stream *stream, struct bytes text, struct digest *digest, struct error *error);
void stream_deinit(struct yaml_stream *stream);

void stream_fail(struct yaml_stream *stream, yaml_mark_t place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void stream_refill(struct yaml_stream *stream);

// Passes the next event if it is of this type.
static inline bool stream_take(struct yaml_stream *stream, yaml_event_type_t type)
{
    if (stream->next->type != type)
        return false;
    if (++stream->next == stream->end)
        stream_refill(stream);
    return true;
}

// Reads the lists, mappings, numbers and texts of a YAML stream. After an error every list and mapping ends at once and
// every value is zero, so callers need not check each step.
#pragma once

#include "formats/memprof/yaml/stream.h"

struct yaml_mapping {
    const char *what;        // For messages.
    const char *const *keys; // At most 32, and then a null. They must last as long as the stream.
    uint32_t required, seen; // A bit for each key.
    bool is_open;
    yaml_mark_t start;
};

enum { MAPPING_ENDED = -1 };

// for (bool more = values_first_item(stream); more; more = values_next_item(stream))
bool values_first_item(struct yaml_stream *stream);
bool values_next_item(struct yaml_stream *stream);
// The position of the next key among the mapping's, or MAPPING_ENDED. The caller then reads the value.
int values_next_key(struct yaml_stream *stream, struct yaml_mapping *mapping);

// The next value, which the caller passes with stream_take. Good until the next call, and empty after a failure.
const char *values_peek_string(struct yaml_stream *stream, const char *expected);
uint64_t values_number(struct yaml_stream *stream, uint64_t limit);
bool values_truth(struct yaml_stream *stream);

// The pieces of the files that a batch writes for itself: state entries, and what Slurm tasks are told and answer.
#pragma once

#include "base/buffer.h"

// Read with cursor_string.
static inline void store_text(struct buffer *stored, const char *text)
{
    buffer_put(stored, text, strlen(text) + 1);
}

static inline void store_bytes(struct buffer *stored, struct bytes bytes)
{
    buffer_put_uleb(stored, bytes.size);
    buffer_put(stored, bytes.data, bytes.size);
}

static inline struct bytes load_bytes(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor_uleb(cursor));
}

// The length of a list.
static inline size_t load_count(struct cursor *cursor)
{
    return cursor_check_count(cursor, cursor_uleb(cursor), 1);
}

// Where encoded bytes go, and where they wait until then.
#pragma once

#include "base/buffer.h"
#include "base/output_file.h"

// Where a file goes: to `file`, to `memory`, or with neither only into `size`.
struct sink {
    struct output_file *file;
    struct buffer *memory;
    uint64_t size;
};

void sink_put(struct sink *sink, struct bytes bytes);

// A buffer for each shard.
typedef VECTOR(struct buffer) pieces;

uint64_t pieces_size(const pieces *list);
// These two free the pieces.
void pieces_drain(pieces *list, struct sink *sink);
void pieces_free(pieces *list);
// Adds an empty piece, which is good until the next is added.
struct buffer *pieces_add(pieces *list);

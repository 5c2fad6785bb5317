// Cuts the writing of a profile into runs of records that threads take one at a time.
#pragma once

#include "base/output_file.h"
#include "formats/sample/text_writer.h"

// Positions in a listing's `hottest`.
struct shard {
    size_t begin, end;
};

typedef VECTOR(struct shard) shard_vector;

// The thread count has no say in the cuts.
shard_vector shards_plan(const struct listing *listing);

// Where a file goes: to `file`, to `memory`, or with neither only into `size`.
struct sink {
    struct output_file *file;
    struct buffer *memory;
    uint64_t size;
};

void sink_put(struct sink *sink, struct bytes bytes);

// Writes every record in the listing's order. Only two shards for each thread are in memory at once.
void shards_write_text(const struct listing *listing, text_syntax *syntax, bool mark_flat, int threads,
                       struct sink *sink);

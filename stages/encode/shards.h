// Cuts the writing of a profile into runs of records that threads take one at a time.
#pragma once

#include "formats/sample/text_writer.h"
#include "stages/encode/sink.h"

// Positions in a listing's `hottest`.
struct shard {
    size_t begin, end;
};

typedef VECTOR(struct shard) shard_vector;

// The thread count has no say in the cuts.
shard_vector shards_plan(const struct listing *listing);

// Writes every record in the listing's order. Only two shards for each thread are in memory at once.
void shards_write_text(const struct listing *listing, text_syntax *syntax, int threads, struct sink *sink);

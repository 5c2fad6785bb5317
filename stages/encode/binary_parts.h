// The parts of the binary formats, each encoded in shards against one name table.
#pragma once

#include "formats/sample/table_writer.h"
#include "stages/encode/encode.h"

struct encoder {
    const struct listing *listing;
    const struct encoding *encoding;
    int threads;
    shard_vector shards;
    struct name_table table;
};

struct encoder encoder_create(const struct listing *listing, const struct encoding *encoding, int threads);
void encoder_free(struct encoder *encoder);

// The split layout keeps functions with inlinees apart from those without.
enum selection { SELECT_ALL, SELECT_NESTED, SELECT_FLAT };

// `offset_table` and `metadata` may be null. The metadata is of all records, whatever the selection.
void encode_records(const struct encoder *encoder, enum selection selection, pieces *records, pieces *offset_table,
                    pieces *metadata);
void encode_contexts(const struct encoder *encoder, pieces *contexts);
void encode_summary(const struct encoder *encoder, struct buffer *out);

void encode_extbinary(const struct encoder *encoder, struct sink *sink);

// Streaming decompression of lz4, zstd and gzip, of any number of frames in a row.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_LZ4, COMPRESSION_ZSTD, COMPRESSION_GZIP };

enum { COMPRESSION_MAGIC_SIZE = 4 };

enum compression compression_detect(struct bytes start);

struct decompressor;

struct decompressor *decompressor_create(enum compression compression);
void decompressor_destroy(struct decompressor *decompressor);

// Consumes `input` until it is empty or `output` is full. With a full output, more may come even from an empty input.
bool decompressor_run(struct decompressor *decompressor, struct cursor *input, void *output, size_t capacity,
                      size_t *produced, struct error *error);

// Whether the input so far ends where a frame does.
bool decompressor_is_between_frames(const struct decompressor *decompressor);

// An input that is read once from start to end: a file, a pipe or standard input ("-"). One that is compressed with
// lz4, zstd or gzip, as its first bytes tell, is decompressed on the way. A stream belongs to one thread at a time.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct input_stream;

// Null on failure.
struct input_stream *input_stream_open(const char *path, struct error *error);
void input_stream_close(struct input_stream *stream);

// For messages: the path, or "standard input".
const char *input_name_of(const char *path);
const char *input_stream_name(const struct input_stream *stream);

// The next `size` bytes, or all that is left, without consuming them. They are good until the next call.
bool input_stream_peek(struct input_stream *stream, size_t size, struct bytes *bytes, struct error *error);
// Reads fewer than `size` bytes only at the end.
bool input_stream_read(struct input_stream *stream, void *destination, size_t size, size_t *size_read,
                       struct error *error);
// Appends all that is left. Fails if compressed data is cut short.
bool input_stream_read_all(struct input_stream *stream, struct buffer *contents, struct error *error);
// The same from opening to closing. `contents` must be freed in any case.
bool input_file_read(const char *path, struct buffer *contents, struct error *error);

// Whether compressed data ended in the middle of a frame. Everything before the cut has been delivered.
bool input_stream_was_cut(const struct input_stream *stream);
// How many bytes have been taken from the source, before decompression.
uint64_t input_stream_source_offset(const struct input_stream *stream);

// Whether it is a regular file and not compressed. Only then do the functions below apply.
bool input_stream_is_plain_file(const struct input_stream *stream);
// The size when it was opened.
uint64_t input_stream_file_size(const struct input_stream *stream);
// Reads exactly these bytes, which must lie within that size; fails if the file has shrunk. Safe on any thread.
bool input_stream_read_at(const struct input_stream *stream, void *destination, size_t size, uint64_t offset,
                          struct error *error);
// Maps the whole file, for the caller to unmap. If it then shrinks, reading the lost part raises SIGBUS.
bool input_stream_map(const struct input_stream *stream, struct bytes *mapping, struct error *error);

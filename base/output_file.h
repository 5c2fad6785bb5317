// Outputs that appear by rename, whole or not at all. "-" is standard output; it, pipes and devices are written
// in place.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

// For an output that is written as it is made. It belongs to one thread at a time.
struct output_file;

// Null on failure. `path` must last until the file is closed.
struct output_file *output_file_open(const char *path, struct error *error);
// A failure shows when the file is closed.
void output_file_put(struct output_file *file, struct bytes bytes);
// Puts the file in its place, if all was written.
bool output_file_close(struct output_file *file, struct error *error);

// Writes the pieces one after another. Safe on any thread.
bool output_file_write(const char *path, const struct bytes *pieces, size_t piece_count, struct error *error);

// Fails if the write is bound to, so that a long run need not find out at its end. Touches nothing.
bool output_file_check(const char *path, struct error *error);

// Removes the temporary files of writes in progress, for a process that is about to end. Safe in a signal handler.
void output_file_abandon_all(void);

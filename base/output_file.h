// Outputs that appear by rename, whole or not at all. "-" is standard output; it, pipes and devices are written
// in place.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

// Writes the pieces one after another. Safe on any thread.
bool output_file_write(const char *path, const struct bytes *pieces, size_t piece_count, struct error *error);

// Removes the temporary files of writes in progress, for a process that is about to end. Safe in a signal handler.
void output_file_abandon_all(void);

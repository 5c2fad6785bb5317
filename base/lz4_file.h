#pragma once

#include "base/cursor.h"
#include "base/error.h"

// Writes an output file that holds `contents` as one LZ4 frame with checksums. An input stream reads it back.
bool lz4_file_write(const char *path, struct bytes contents, struct error *error);

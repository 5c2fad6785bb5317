// Reads a sample profile of any format from memory.
#pragma once

#include "formats/sample/encoding.h"
#include "formats/sample/sections.h"
#include "formats/sample/summary.h"

// Judges by the first bytes of a file, of which it should get PROFILE_DETECTION_SIZE. False if they are no profile's.
enum { PROFILE_DETECTION_SIZE = 1 << 16 };
bool profile_format_detect(struct bytes start, enum profile_format *format);

// Set the first fields and zero the rest.
struct profile_reading {
    int threads;
    struct warnings *warnings; // They do not name the file.
    struct buffer *block_list; // If not null, gets a description of the typed blocks, function by function.

    enum profile_format format;
    bool has_summary;
    struct summary summary; // As the file states it.
};

// `profile` must be empty but for `names`, and be freed even after a failure. It keeps nothing of `file`.
// An error names the line or offset, but not the file.
bool profile_parse(struct bytes file, struct profile *profile, struct profile_reading *reading, struct error *error);

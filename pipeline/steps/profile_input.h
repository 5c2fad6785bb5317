// The one way in which commands read a sample profile. The file may be compressed, and "-" is standard input.
#pragma once

#include "formats/sample/reader.h"

// The whole of a file in memory.
struct profile_file {
    char *name; // For messages.
    struct bytes bytes;
    // One of these holds the bytes.
    struct buffer storage;
    struct bytes mapping;
};

// Fills a zeroed `file`, which must be freed even after a failure.
bool profile_file_load(const char *path, struct profile_file *file, struct error *error);
void profile_file_free(struct profile_file *file);

// As profile_parse, with the file's name in errors and warnings.
bool profile_file_parse(const struct profile_file *file, struct profile *profile, struct profile_reading *reading,
                        struct error *error);

// Loads and parses. `profile` must be empty but for `names`, and be freed even after a failure.
bool profile_read(const char *path, struct profile *profile, int threads, struct warnings *warnings,
                  struct error *error);

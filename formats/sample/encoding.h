// How a sample profile is stored.
#pragma once

#include "formats/sample/binary_records.h"

enum profile_format { FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_RAW_BINARY, FORMAT_GCOV };

// In the order of the enumeration.
#define PROFILE_FORMAT_NAMES "extbinary|text|binary|gcc"

struct encoding {
    enum profile_format format;
    // Functions without inlinees stand apart in ExtBinary, and are marked in text.
    bool split;
    // For ExtBinary.
    struct record_syntax syntax;
    bool hash_names, compress, is_partial;
    // For GCC's format.
    uint32_t gcov_version;
};

// Fails if a compiler could not read the profile back from this encoding.
bool encoding_check(const struct encoding *encoding, const struct profile *profile, struct error *error);
// Warns of each thing in the profile that the encoding has no room for.
void encoding_list_losses(const struct encoding *encoding, const struct profile *profile, struct warnings *warnings);

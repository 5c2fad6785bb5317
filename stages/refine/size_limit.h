// Finds how much of a profile fits in a file of a given size.
#pragma once

#include "formats/sample/listing.h"

struct size_limit {
    uint64_t bytes;
    // The size of the file that a profile makes.
    uint64_t (*measure)(const struct profile *profile, const void *context);
    const void *context;
};

struct size_limit_outcome {
    size_t kept_records, kept_symbols;
    double kept_share; // Of the records' totals.
};

// Makes `fitted` the most of the listed profile that fits, sharing its lists. Symbols go first, from the end of the
// list, for they have no samples at all; then the coldest functions or contexts. False if not one record fits.
bool size_limit_fit(const struct listing *listing, const struct size_limit *limit, struct profile *fitted,
                    struct size_limit_outcome *outcome);

// Finds how much of a profile fits in a file of a given size.
#pragma once

#include "formats/sample/encoding.h"
#include "formats/sample/listing.h"

struct size_limit {
    uint64_t bytes;
    const struct encoding *encoding;
    int threads;
};

struct size_limit_outcome {
    size_t kept_records;
    double kept_share; // Of the records' totals.
    // Records that were too large for the room that was left, while colder ones were kept.
    size_t passed_over;
    const struct name *hottest_passed_over;
};

// Makes `fitted` the most of the listed profile that fits, sharing its lists. Symbols go first, from the end of the
// list, for they have no samples at all; then the coldest functions or contexts. If that leaves the file more than 5%
// under the limit, colder records that are small enough fill the room. False if not one record fits. Free `fitted`
// either way.
bool size_limit_fit(const struct listing *listing, const struct size_limit *limit, struct profile *fitted,
                    struct size_limit_outcome *outcome);

// What `show` can append to the functions.
#pragma once

#include "formats/sample/listing.h"
#include "formats/sample/summary.h"

// Sorts the profile's symbol list.
void show_symbols(struct buffer *text, struct profile *profile, int threads);
void show_summary(struct buffer *text, const struct summary *summary);
// Those that have a line with a count of `hot` or more. Zero for `most_rows` is no limit.
void show_hot_functions(struct buffer *text, const struct listing *listing, uint64_t hot, uint64_t most_rows);

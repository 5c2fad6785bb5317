// Writes what surrounds the records of raw binary and ExtBinary profiles.
#pragma once

#include "formats/sample/listing.h"
#include "formats/sample/summary.h"

// The names that a file holds, in its order.
struct name_table {
    name_vector names;
    uint32_t *indexes; // By the name's id.
};

// Sorts `names`, drops repeats and fills `indexes`.
void name_table_finish(struct name_table *table, const struct name_pool *pool, int threads);
void name_table_free(struct name_table *table);
bool name_table_has_unique_suffix(const struct name_table *table);

void table_put_summary(struct buffer *out, const struct summary *summary);
void table_put_names(struct buffer *out, const struct name_table *table, bool as_hashes);
void table_put_symbols(struct buffer *out, const struct profile *profile, int threads);
// The entries of the context table for the listing's nodes [begin, end).
void table_put_contexts(struct buffer *out, const struct listing *listing, size_t begin, size_t end,
                        const struct name_table *table);

// The flags of the metadata section; it is empty if they are zero.
uint64_t metadata_flags(const struct profile_traits *traits);
void table_put_metadata(struct buffer *out, const struct record *record, uint64_t key,
                        const struct profile_traits *traits, const struct name_table *table);

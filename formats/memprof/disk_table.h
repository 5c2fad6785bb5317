// LLVM's hash table on disk, with 64-bit keys that are their own hashes: buckets of items, and then an index that
// holds the buckets' offsets in the file.
#pragma once

#include "base/buffer.h"

struct table_reader {
    struct cursor items; // Overrun if the table is damaged.
    uint64_t items_left;
    uint16_t left_in_bucket;
    bool has_key_sizes;
};

struct table_reader table_open(struct bytes file, uint64_t items_offset, uint64_t index_offset, bool has_key_sizes);
// False after the last item, and on damage.
bool table_next(struct table_reader *table, uint64_t *key, struct cursor *data);

struct table_source {
    const uint64_t *keys;
    size_t count;
    bool has_key_sizes;
    void (*put_data)(const void *context, uint32_t item, struct buffer *file);
    const void *context;
    // Whether a reader that goes through all items must meet them in their own order. Some may then be written twice.
    bool keeps_order;
};

// Returns the offset of the index, or zero if too many keys share a bucket.
uint64_t table_write(const struct table_source *source, struct buffer *file);

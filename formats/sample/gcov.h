// GCC's AutoFDO files.
#pragma once

#include "base/error.h"
#include "formats/sample/record_sum.h"
#include "formats/sample/table_writer.h"

enum {
    GCOV_MAGIC = 0x67636461,
    GCOV_VERSION_PADDED = 1,          // GCC 5 to 11.
    GCOV_VERSION_DEFAULT = 2,         // GCC 12 to 15.
    GCOV_VERSION_LEGACY = 0x3430372a, // Laid out as version 1; old create_gcov's default, and all that LLVM reads.
    GCOV_MAX_DISCRIMINATOR = 0xffff,
};

bool gcov_version_is_known(uint64_t version);

// A file is the head, every function, and the tail. `function_bytes` is the size of all the functions.
void gcov_put_head(struct buffer *out, uint32_t version, const struct name_table *table, size_t function_count,
                   size_t function_bytes);
void gcov_put_function(struct buffer *out, const struct record *record, const struct name_table *table);
void gcov_put_tail(struct buffer *out, const struct profile *profile, int threads);

// The format has no totals, so each becomes the sum of its counts.
bool gcov_read(struct bytes file, struct profile *profile, struct record_sum *sum, struct error *error);

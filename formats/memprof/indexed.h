// The indexed form of a heap profile, which Clang reads: MemProf versions 2 to 4, inside the container of LLVM's
// instrumentation profiles.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "formats/memprof/heap_profile.h"

#define INDEXED_MAGIC 0x8169666f72706cffU
#define INDEXED_HAS_MEMPROF ((uint64_t)1 << 62) // In the container's version.

enum memprof_version {
    MEMPROF_WITH_TABLES = 2,  // Frames and stacks are in hash tables.
    MEMPROF_WITH_ARRAYS = 3,  // They are in arrays.
    MEMPROF_WITH_CALLEES = 4, // Adds a summary, the callees of call sites, and data accesses.
};

enum { INDEXED_FRAME_SIZE = 17, INDEXED_SUMMARY_FIELDS = 6 };

// Fills an empty profile, which must be freed even after a failure.
bool indexed_read(struct heap_profile *profile, struct bytes file, struct name_pool *names, struct error *error);

// Fills an empty buffer. What the version or the schema cannot hold is left out.
bool indexed_write(const struct heap_profile *profile, enum memprof_version version, uint32_t schema,
                   struct buffer *file, struct error *error);

// The YAML key of something in the profile that only version 4 holds, or null.
const char *indexed_newest_feature(const struct heap_profile *profile);

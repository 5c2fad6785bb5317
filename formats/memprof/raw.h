// What a program built with -fmemory-profile writes: one or more dumps, each with the mapped code, a block for each
// call stack that allocated, and those stacks as addresses.
#pragma once

#include "base/error.h"
#include "formats/memprof/block.h"

#define RAW_MEMPROF_MAGIC 0xff6d70726f667281U

struct raw_segment {
    uint64_t start, end, load_bias;
    struct bytes build_id;
};

struct raw_allocation {
    struct bytes addresses; // 64 bits each, leaf first, and already inside the call instruction.
    const uint8_t *packed_block;
};

// Points into the file.
struct raw_dump {
    VECTOR(struct raw_segment) segments;
    VECTOR(struct raw_allocation) allocations;
};

// Reads the dump at the cursor and moves past it. `dump` starts as zeros, and must be freed even after a failure.
bool raw_dump_read(struct raw_dump *dump, struct cursor *file, struct error *error);
void raw_dump_free(struct raw_dump *dump);

void raw_block_read(const struct raw_allocation *allocation, struct heap_block *block);

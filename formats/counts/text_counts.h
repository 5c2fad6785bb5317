// Counts as other tools write them: llvm-profgen's unsymbolized profile, and autofdo's text. Both are blocks of
// lists, each list a line with its length and then a line for each entry.
//
//     llvm-profgen: an optional [CONTEXT], ranges FROM-TO:COUNT, branches FROM->TO:COUNT
//     autofdo:      ranges, addresses ADDRESS:COUNT, branches; then simpleperf names the binary in // comments
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "formats/counts/counts.h"

struct text_block {
    char *context; // What stands between the brackets, or null. The block owns it.
    pair_list by_kind[PAIR_KIND_COUNT];

    // Only reading sets these.
    size_t line;
    bool is_autofdo;
    VECTOR(struct address_count) addresses;
    struct buffer build_id; // Empty if no comment gives it.
    char *binary_path;      // Null if no comment gives it.
};

typedef VECTOR(struct text_block) text_blocks;

// Whether the first bytes of an input are such text, and not perf script's.
bool text_counts_recognize(struct bytes start);
// Appends the blocks, with addresses as they are written. `name` is for messages.
bool text_counts_read(struct bytes text, const char *name, text_blocks *blocks, struct error *error);

// Appends the ranges and branches of a stack to a block.
void text_block_add_stack(struct text_block *block, const struct counts *counts, size_t stack);
// Writes llvm-profgen's form, with `base` taken off each range and branch. Either all blocks have a context or none.
// They may come in any order, and blocks of one context and entries of one pair are added up. This reorders them.
void text_counts_write(text_blocks *blocks, uint64_t base, struct buffer *text);

void text_blocks_free(text_blocks *blocks);

// Reads a hexadecimal number, with or without 0x.
bool cursor_take_hex(struct cursor *cursor, uint64_t *value);

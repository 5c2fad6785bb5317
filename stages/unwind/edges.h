// A trace has millions of branches but only thousands of different ones. This table looks at the program's
// instructions once for each, together with the target of the branch before it, which is where its range starts.
#pragma once

#include "stages/program/program.h"
#include "stages/unwind/trie.h"

struct edge_key {
    uint64_t from, to, older_target;
};

struct known_edge {
    struct edge_key key;
    uint64_t call;   // The frame that a call made or a return left: a call's address, ADDRESS_OUTSIDE or NO_CALL.
    uint32_t edge;   // In the trie.
    bool is_counted; // An end is code. If not, the branch is as if it had not been recorded.
    bool is_call, is_return;
    bool from_outside : 1;
    // Execution cannot have gone from the older target straight to this branch. If the branch is not counted, the
    // range goes on to the next one.
    bool has_bad_range : 1;
};

// One branch of one sample.
struct visit {
    struct edge_key key;
    uint32_t known; // An index into the table's edges.
    uint32_t sample;
};

struct edge_table {
    struct program *program;
    struct trie *trie;
    // In the order in which they were met, which keeps the hot ones together. The first matches no branch.
    VECTOR(struct known_edge) edges;
    uint32_t *slots; // So sparse that the first probe nearly always hits. Zero is free.
    unsigned slot_bits;
};

// Stands for the older target of a sample's oldest branch.
#define NO_OLDER_TARGET ADDRESS_OUTSIDE

// The address of the call before a return address: ADDRESS_OUTSIDE if that is not code, and NO_CALL if it follows
// another instruction.
#define NO_CALL UINT64_MAX
uint64_t call_before(struct program *program, uint64_t return_address);

struct edge_table edge_table_create(struct program *program, struct trie *trie);
void edge_table_free(struct edge_table *table);

// Sets each visit's `known`. A sample's visits are oldest first, and none has ADDRESS_OUTSIDE at both ends. New edges
// are added to the trie, so the caller must count them.
void edge_table_identify(struct edge_table *table, struct visit *visits, size_t count);

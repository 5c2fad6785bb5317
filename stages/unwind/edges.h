// A trace has millions of branches but only thousands of different ones. This table looks at the program's
// instructions once for each, together with the target of the branch before it, which is where its range starts.
#pragma once

#include "stages/program/program.h"
#include "stages/unwind/trie.h"

// What a branch does to the stack of calls.
enum step {
    STEP_FREE_SLOT,
    STEP_IGNORED, // Neither end is code.
    STEP_JUMP,
    STEP_CALL,
    STEP_RETURN,
};

struct edge_key {
    uint64_t from, to, older_target;
};

struct edge_slot {
    struct edge_key key;
    uint32_t edge; // In the trie.
    uint8_t step;
    bool from_outside;
    bool has_bad_range; // Execution cannot have gone from the older target straight to this branch.
};

struct edge_table {
    struct program *program;
    struct trie *trie;
    struct edge_slot *slots;
    size_t slot_count, used;
    unsigned shift;
    VECTOR(uint64_t) chainless_counts; // By edge. Samples without a chain need no trie until the end.
};

// Stands for the older target of a sample's oldest branch.
#define NO_OLDER_TARGET ADDRESS_OUTSIDE

// The address of the call before a return address: ADDRESS_OUTSIDE if that is not code, and NO_CALL if it follows
// another instruction.
#define NO_CALL UINT64_MAX
uint64_t call_before(struct program *program, uint64_t return_address);

void edge_table_grow(struct edge_table *table, size_t extra);
void edge_table_free(struct edge_table *table);

// No slot moves during the next `extra` lookups. The table is kept sparse, so that the first probe nearly always hits.
static inline void edge_table_reserve(struct edge_table *table, size_t extra)
{
    if (table->used + extra > table->slot_count / 3)
        edge_table_grow(table, extra);
}

static inline size_t edge_home(struct edge_key key, unsigned shift)
{
    return (key.from * UINT64_C(0x9e3779b97f4a7c15) + key.to * UINT64_C(0xd6e8feb86659fd93) +
            key.older_target * UINT64_C(0xa0761d6478bd642f)) >>
           shift;
}

static inline bool edge_slot_holds(const struct edge_slot *slot, struct edge_key key)
{
    return !((slot->key.from ^ key.from) | (slot->key.to ^ key.to) | (slot->key.older_target ^ key.older_target));
}

// Finds or makes the slot of an edge that is not at its home.
const struct edge_slot *edge_table_search(struct edge_table *table, uint64_t from, uint64_t to, uint64_t older_target);

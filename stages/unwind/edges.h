// A trace has millions of branches but only thousands of different ones. This table looks at the program's
// instructions once for each, together with the target of the branch before it, which is where its range starts.
#pragma once

#include "stages/program/program.h"
#include "stages/split/split.h"
#include "stages/unwind/trie.h"

struct edge_key {
    uint64_t from, to, older_target;
};

// Fills one cache line.
struct known_edge {
    _Alignas(CACHE_LINE) struct edge_key key;
    uint64_t call; // The frame that a call made or a return left: a call's address, ADDRESS_OUTSIDE or NO_CALL.
    // What the trie has yet to hear: the counts under the roots without children, and under the last other node.
    uint64_t flat_counts[ROOT_COUNT - ROOT_UNRELIABLE_CHAIN];
    uint64_t recent_count;
    uint32_t recent_node;
    bool is_call, is_return;
    bool has_pair;       // It has a range or a branch to count.
    bool is_counted : 1; // An end is code. If not, the branch is as if it had not been recorded.
    bool from_outside : 1;
    // If execution cannot have gone from the older target straight to this branch, one of these is set.
    bool has_bad_range : 1;   // The branch is counted.
    bool continues_range : 1; // It is not, and the range goes on to the next one.
};

// While it exists, nothing else may add edges to the trie.
struct edge_table {
    struct program *program;
    struct trie *trie;
    // In the order in which they were met, which keeps the hot ones together. The first matches no branch.
    struct known_edge *edges;
    uint32_t edge_count;
    uint32_t first_edge; // The trie's id for the first; the others follow.
    uint32_t *slots;     // So sparse that the first probe nearly always hits. Zero is free.
    unsigned slot_bits;
};

// Stands for the older target of a sample's oldest branch.
#define NO_OLDER_TARGET ADDRESS_OUTSIDE

// The address of the call before a return address: ADDRESS_OUTSIDE if that is not code, and NO_CALL if it follows
// another instruction.
#define NO_CALL UINT64_MAX
uint64_t call_before(struct program *program, uint64_t return_address);

struct edge_table edge_table_create(struct program *program, struct trie *trie);
// Gives the trie the counts that the edges still hold, and frees the table.
void edge_table_finish(struct edge_table *table);

// Gives each branch of the sample the index of the edge that it nearly always is, and starts to fetch that edge.
void edge_table_guess(const struct edge_table *table, const struct sample *sample, uint32_t *guesses);
// Corrects the guesses, and adds the edges that are new. The caller must count those with a pair.
void edge_table_confirm(struct edge_table *table, const struct sample *sample, uint32_t *guesses);
// The same, but also counts each edge under a root without children.
void edge_table_count_flat(struct edge_table *table, const struct sample *sample, uint32_t *guesses,
                           enum stack_root root, uint64_t weight);

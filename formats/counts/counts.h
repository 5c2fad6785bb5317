// What the traces say about one binary, before any symbol is looked up: stacks of call addresses, each with the
// ranges and branches that ran under it. Counts add up, and their form is canonical: the same samples give the same
// arrays, however they were divided or ordered. Addresses are the binary's own virtual addresses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"
#include "formats/binary/instruction.h"
#include "formats/counts/account.h"

// The first stacks are empty ones, one for each kind of sample.
enum stack_root {
    ROOT_CHAIN, // Samples with a call chain.
    // The same, but taken in the first two instructions of a function that only the symbol table knows. They have
    // contexts with lines; with probes, where such symbols are functions too, they do not.
    ROOT_CHAIN_IN_BARE_PROLOGUE,
    ROOT_UNRELIABLE_CHAIN, // The chain says nothing certain, so these serve flat profiles only. No children.
    ROOT_NO_CHAIN,         // Samples that were recorded without a chain. No children.
    ROOT_COUNT,
};

_Static_assert((int)FIGURE_NO_CHAIN == (int)ROOT_NO_CHAIN && (int)FIGURE_ADDRESS == (int)ROOT_COUNT,
               "the first figures are those of the roots");

// Its parent's stack with one more call. Stacks hold only the frames above the last one outside the binary.
struct stack {
    uint32_t parent; // Lower than the stack's own index. A root's is itself.
    uint64_t call_address;
};

// A range includes the instruction at `to`.
struct address_pair {
    uint64_t from, to;
};

static inline bool pair_before(struct address_pair left, struct address_pair right)
{
    return ((__uint128_t)left.from << 64 | left.to) < ((__uint128_t)right.from << 64 | right.to);
}

static inline bool pairs_equal(struct address_pair left, struct address_pair right)
{
    return !((left.from ^ right.from) | (left.to ^ right.to));
}

struct counted_pair {
    struct address_pair pair;
    uint64_t count;
};

typedef VECTOR(struct counted_pair) pair_list;

// Sorts the list, and adds up the entries of each pair.
void pair_list_settle(pair_list *list);

struct tally {
    uint32_t pair;
    uint64_t count; // Not zero.
} __attribute__((packed, aligned(4)));

// Ranges or branches, for all stacks.
struct pair_counts {
    VECTOR(struct address_pair) pairs; // Sorted and distinct; each has a tally.
    VECTOR(struct tally) tallies;      // By stack, then by pair.
    size_t *first_tally;               // For each stack, and one more for the end.
};

struct address_count {
    uint64_t address, count;
};

enum pair_kind { PAIR_RANGE, PAIR_BRANCH, PAIR_KIND_COUNT };

struct counts {
    // After the roots, in preorder with children by address. Each has a tally, or a descendant with one.
    VECTOR(struct stack) stacks;
    union {
        struct {
            struct pair_counts ranges, branches;
        };
        struct pair_counts by_kind[PAIR_KIND_COUNT];
    };
    VECTOR(struct address_count) addresses; // Plain address samples, sorted; used when there are no branch records.
    struct sample_account account;
};

// Which of the counts a profile is made from.
struct counts_use {
    bool has_contexts;      // The profile is context-sensitive.
    bool roots[ROOT_COUNT]; // The stacks at and below these roots go into it.
    bool addresses;         // The plain address samples do.
};

void counts_free(struct counts *counts);

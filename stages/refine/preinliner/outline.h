// The calling contexts of a profile with only the figures that the pre-inliner decides by. A large program has
// millions of contexts, of which one in a hundred is kept: an outline spares building a record for each of the others.
#pragma once

#include "formats/sample/profile.h"

// Node zero is the root, above the outermost frames. As a child or a sibling it means none.
enum { OUTLINE_ROOT = 0, OUTLINE_BLOCK_BITS = 18, OUTLINE_BLOCK_SIZE = 1 << OUTLINE_BLOCK_BITS };
// The numbers of the nodes take 30 bits.
enum { OUTLINE_MAX_BLOCKS = 1 << (30 - OUTLINE_BLOCK_BITS) };

// The entries of a function are judged by its head, or else by its first line: a larger rank is the better witness.
enum { WITNESS_BITS = 50 };
#define WITNESS_HEAD (UINT64_C(1) << (WITNESS_BITS - 1))

struct outline_node {
    uint64_t entries; // According to the best witness.
    uint64_t calls;   // The count of the call target in the caller's record.
    uint64_t witness : WITNESS_BITS;
    bool has_record : 1, has_samples : 1, was_inlined : 1, should_be_inlined : 1;
    bool is_merged : 1, has_heir : 1, is_promoted : 1, has_spare_links : 1; // In a context_tree.
    union {
        struct {
            uint32_t first_child, next_sibling;
        };
        struct {
            uint32_t first_link, link_count; // In a context_tree.
        };
    };
};

// A call from one function to another. Without a caller, it leads to an outermost frame.
struct outline_site {
    const struct name *caller, *callee;
    struct location location;
};

// One thread's part. Its siblings are in no order, and may repeat each other or those of other parts.
struct outline_builder {
    _Alignas(CACHE_LINE) struct outline *outline;
    MAP(struct outline_site, uint32_t) sites;
    uint32_t first_top_node;
    uint32_t next_node, end_node;
};

struct outline_block {
    struct outline_node nodes[OUTLINE_BLOCK_SIZE];
    uint32_t sites[OUTLINE_BLOCK_SIZE]; // Of each node, as its builder numbers them.
    struct outline_builder *builder;
};

// Which record the samples of each node belong to, once the pre-inliner is done.
struct node_places {
    uint32_t *by_node; // An index into `records`, or NOT_PLACED.
    VECTOR(struct record *) records;
};

#define NOT_PLACED UINT32_MAX

// Where an outline's samples wait.
struct sample_store {
    // Adds everything but the attributes to the records, which are the profile's.
    void (*place)(struct sample_store *store, const struct node_places *places, struct profile *profile);
    void (*destroy)(struct sample_store *store);
};

struct outline {
    struct outline_block *blocks[OUTLINE_MAX_BLOCKS];
    _Atomic uint32_t block_count;
    struct outline_builder *builders;
    size_t builder_count;
    // The samples are in one of these two.
    struct sample_store *store;
    VECTOR(struct record *) records; // By node; null where it has none.
};

struct outline *outline_create(size_t builder_count);
// Takes the records out of their contexts, which leaves the profile fit only to be filled again.
struct outline *outline_of_profile(struct profile *profile);
// Frees the nodes alone.
void outline_drop_nodes(struct outline *outline);
void outline_destroy(struct outline *outline);

static inline struct outline_node *outline_node(const struct outline *outline, uint32_t node)
{
    return &outline->blocks[node >> OUTLINE_BLOCK_BITS]->nodes[node % OUTLINE_BLOCK_SIZE];
}

static inline uint32_t *site_of_node(const struct outline *outline, uint32_t node)
{
    return &outline->blocks[node >> OUTLINE_BLOCK_BITS]->sites[node % OUTLINE_BLOCK_SIZE];
}

// The number that the builder knows a site by.
uint32_t outline_site(struct outline_builder *builder, struct outline_site site);
// Finds or adds a child of one of the builder's own nodes, or of the root.
uint32_t outline_child(struct outline_builder *builder, uint32_t parent, uint32_t site);

static inline uint64_t line_witness(struct location location)
{
    return WITNESS_HEAD - 1 - ((uint64_t)MIN(location.line, PROFILE_MAX_LINE) << 32 | location.discriminator);
}

static inline void outline_add_entries(struct outline_node *node, uint64_t witness, uint64_t count)
{
    if (witness < node->witness)
        return;
    node->entries = witness == node->witness ? saturating_add(node->entries, count) : count;
    node->witness = witness & (2 * WITNESS_HEAD - 1);
}

// How often a call was made, if both of its ends have records.
static inline uint64_t outline_call_weight(const struct outline_node *callee)
{
    uint64_t entries = callee->entries ? callee->entries : callee->has_samples;
    return MAX(callee->calls, entries);
}

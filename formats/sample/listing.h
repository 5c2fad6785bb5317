// The functions or contexts of a profile, in the two orders that files use.
#pragma once

#include "base/buffer.h"
#include "formats/sample/profile.h"

#define NO_CALLER UINT32_MAX

// A top-level function or a context, which may be a placeholder.
struct listed_node {
    const struct record *record;
    const struct name *name;
    struct location call_site; // In the caller.
    uint32_t caller;           // The node that is one frame shorter.
    uint32_t depth;            // The number of callers.
    uint32_t rank;             // How many nodes with a record come before this one.
    uint32_t weight;           // Roughly the work of writing the record; zero for a placeholder.
};

// Reads only the node, and so spares a wait for the record's memory.
static inline bool node_has_record(const struct listed_node *node)
{
    return node->weight;
}

struct listed_record {
    uint64_t total;
    uint32_t node, weight;
};

// Borrows the profile, which must not change meanwhile.
struct listing {
    const struct profile *profile;
    VECTOR(struct listed_node) nodes;     // Functions as in `hottest`; contexts by name, a prefix first.
    VECTOR(struct listed_record) hottest; // Without placeholders: by falling total, then by name.
};

struct listing listing_create(const struct profile *profile, int threads);
void listing_free(struct listing *listing);

static inline const struct listed_node *listing_hottest(const struct listing *listing, size_t position)
{
    return &listing->nodes.items[listing->hottest.items[position].node];
}

// For a walk through `hottest`, which jumps about in memory: fetches the nodes, records and lines that come next.
static inline void listing_prefetch(const struct listing *listing, size_t position)
{
    enum { NODE_AHEAD = 12, RECORD_AHEAD = 8, LINES_AHEAD = 4 };
    if (position + NODE_AHEAD >= listing->hottest.count)
        return;
    __builtin_prefetch(listing_hottest(listing, position + NODE_AHEAD));
    record_prefetch(listing_hottest(listing, position + RECORD_AHEAD)->record);
    const struct record *soon = listing_hottest(listing, position + LINES_AHEAD)->record;
    name_prefetch(soon->name);
    __builtin_prefetch(soon->lines.items);
    __builtin_prefetch(soon->targets.items);
    __builtin_prefetch(soon->inlinees.items);
}

// A profile of the records at positions [begin, end) of `hottest`, without symbols. It shares their lists.
struct profile listing_extract(const struct listing *listing, size_t begin, size_t end);

struct spelled_frame {
    uint32_t node;
    size_t end;
};

// Spells the callers of one context after another, and reuses what each has in common with the one before.
// Set the first fields and zero the rest.
struct caller_speller {
    const struct listing *listing;
    void (*put_frame)(struct buffer *out, const struct name *name, struct location call_site, const void *context);
    const void *context;
    VECTOR(struct spelled_frame) frames; // One for each caller.
    struct buffer spelling;
};

// Outermost first.
void caller_speller_put(struct caller_speller *speller, const struct listed_node *node, struct buffer *out);
void caller_speller_free(struct caller_speller *speller);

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

typedef VECTOR(struct named_count) named_counts;

// The entries of a list that are at `location`. `*next` moves past them, so ask in rising order.
static inline named_count_list named_counts_at(const named_count_list *list, struct location location, size_t *next)
{
    while (*next < list->count && location_order(list->items[*next].location) < location_order(location))
        ++*next;
    size_t first = *next;
    while (*next < list->count && location_order(list->items[*next].location) == location_order(location))
        ++*next;
    return (named_count_list){.items = first < *next ? &list->items[first] : NULL, .count = (uint32_t)(*next - first)};
}

void named_counts_sort_hottest(named_count_list list, named_counts *sorted);

// As named_counts_at for the call targets, but by falling count and then by name. They may be put in `room`.
static inline named_count_list record_hottest_targets(const struct record *record, struct location location,
                                                      size_t *next, named_counts *room)
{
    named_count_list targets = named_counts_at(&record->targets, location, next);
    if (targets.count > 1) {
        named_counts_sort_hottest(targets, room);
        targets.items = room->items;
    }
    return targets;
}

// For a walk that is about to go through the record and its inlinees, which lie anywhere in memory.
static inline void record_prefetch_parts(const struct record *record)
{
    for (size_t i = 0; i < record->targets.count; i++)
        name_prefetch(record->targets.items[i].name);
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct record *inlinee = record->inlinees.items[i].record;
        name_prefetch(record->inlinees.items[i].name);
        __builtin_prefetch(inlinee->lines.items);
        __builtin_prefetch(inlinee->targets.items);
        __builtin_prefetch(inlinee->inlinees.items);
        __builtin_prefetch(&inlinee->extras);
        __builtin_prefetch(inlinee);
    }
}

// An empty list if the record has none.
static inline const named_count_list *record_vtables(const struct record *record)
{
    static const named_count_list none;
    return record->extras ? &record->extras->vtables : &none;
}

// Whether no later entry has this one's location.
static inline bool callee_ends_place(const callee_list *list, size_t index)
{
    return index + 1 == list->count ||
           location_order(list->items[index + 1].location) != location_order(list->items[index].location);
}

// An outline in the form that the pre-inliner works on: it can move any context, with all that it calls, to the top
// level. Sites are numbered in the order of siblings, and functions in the order of their names.
#pragma once

#include "stages/refine/preinliner/call_graph.h"
#include "stages/refine/preinliner/outline.h"

// A node's links are sorted by site. One to a promoted node no longer counts: leaving it spares a search.
struct context_link {
    uint32_t site, node;
};

struct tree_function {
    const struct name *name;
    uint32_t base;                 // The context without callers; zero if there is none.
    uint32_t first, context_count; // In `contexts`.
};

// What became of a node's samples. Any other fate is the number of the node that they were added to.
enum {
    FATE_OPEN = 0,
    FATE_LOST = 1 << 30, // Or it never had any.
    FATE_KEPT,           // Plus the index of their record.
};
// With the number of a placeholder: that took the record over, and its place in the function's list.
#define FATE_INHERITED (UINT32_C(1) << 31)

struct context_tree {
    struct outline *outline;
    struct profile *profile;
    VECTOR(struct outline_site) sites;
    VECTOR(struct context_link) links;
    VECTOR(struct tree_function) functions;
    uint32_t *contexts; // For each function, those that had a caller and a record at first, breadth first.
    call_edges calls;   // Not settled.
    uint32_t *fates;    // By node.
    struct node_places places;
};

// Empties the profile's top level, to make room for the contexts that are kept.
struct context_tree context_tree_open(struct outline *outline, struct profile *profile, int threads);

// Adds each of the function's contexts that is not kept to its base.
void context_tree_promote(struct context_tree *tree, struct tree_function *function);
// Puts a node's record into the profile: as a context of `caller` at `site`, or at the top level if that is null.
struct record *context_tree_keep(struct context_tree *tree, uint32_t node, struct record *caller,
                                 const struct outline_site *site);
// Completes the kept records, and frees the tree.
void context_tree_close(struct context_tree *tree, int threads);

// All but the calls, which belong to the caller, and `was_inlined`.
static inline void add_node_figures(struct outline_node *target, const struct outline_node *source)
{
    outline_add_entries(target, source->witness, source->entries);
    target->has_record |= source->has_record;
    target->has_samples |= source->has_samples;
    target->should_be_inlined |= source->should_be_inlined;
}

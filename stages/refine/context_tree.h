// A profile's contexts in the form that the pre-inliner works on: it can move any of them, with all that it calls,
// to the top level.
#pragma once

#include "stages/refine/call_graph.h"
#include "stages/refine/code_sizes.h"

struct context_link {
    uint64_t order; // As sibling_order gives it.
    struct context *context;
};

struct context {
    struct call_path path;
    struct record *record;             // Null for a placeholder.
    LIST(struct context_link) callees; // Sorted; check each with link_holds.
    struct context *heir;              // The placeholder that took this one's record.
    uint32_t name_id;
    bool is_inlined, is_merged;
};

struct tree_function {
    const struct name *name;
    struct context *base;      // The context without callers, or null.
    struct context **contexts; // Those that had a caller and a record at first, breadth first.
    size_t context_count;
};

struct context_tree {
    struct profile *profile;
    VECTOR(struct tree_function) functions; // By name.
    call_edges calls;                       // Between `functions`; not settled.
    struct arena arena;
};

// The profile is not valid again until context_tree_close.
struct context_tree context_tree_open(struct profile *profile, int threads);
// Leaves the profile with the top level and the contexts that are marked as inlined.
void context_tree_close(struct context_tree *tree, int threads);

// Adds each of the function's contexts that is not inlined to its base.
void context_tree_promote(struct context_tree *tree, struct tree_function *function);

// A link outlasts the promotion of its context, which spares the search for it.
static inline bool link_holds(const struct context_link *link)
{
    return link->context->path.caller != NULL;
}

// How often the caller's record makes the call to the callee's.
uint64_t call_weight(const struct record *caller, struct location call_site, const struct record *callee);

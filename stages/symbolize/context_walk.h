// From stacks of call addresses to calling contexts and their records. Stacks are visited in order, and each reuses
// what it shares with the one before.
#pragma once

#include "stages/symbolize/stack_path.h"
#include "stages/symbolize/tail_calls.h"

// A call in the source: one frame of a context.
struct call_site {
    const struct name *caller;
    struct location location;
};

// Some call sites in a row.
struct site_run {
    uint32_t first, count; // Within the walk's `run_sites`.
    bool follows_gap;      // A call that cannot be placed in the source stands before them.
};

// What a call address, or a frame of inlined code, adds to a context.
struct run_key {
    uint64_t call;
    const void *subject; // For a call: the function that it came to, if that matters. Else the frame.
};

// The sites up to and including those of one call address.
struct expansion {
    size_t first_site, end_site;
    bool has_gap;
};

// One thread's.
struct context_walk {
    const struct symbolize_job *job;
    const struct tail_graph *tail_graph; // Null if no frames are inferred.
    struct profile profile;
    bool met_too_deep;

    struct stack_path path;
    struct tail_search search;
    MAP(struct call_site, bool) sites; // A site's place here is its key in the frames below.
    VECTOR(uint64_t) run_sites;
    MAP(struct run_key, struct site_run) runs;

    VECTOR(uint64_t) calls; // Of the stack that was entered.
    VECTOR(struct expansion) expansions;
    const struct function *leaf_function; // For which the last expansion was made.
    struct frame_stack frames;

    // The context of the last record that was found, and the records on the way to it.
    VECTOR(uint64_t) record_sites;
    VECTOR(struct record *) callers;
};

void context_walk_enter(struct context_walk *walk, size_t stack);
void context_walk_free(struct context_walk *walk);

// The call sites that lead to some code under the entered stack, folded and trimmed. Good until the next of these.
struct frames probe_context(struct context_walk *walk, const struct probe_frame *frame,
                            const struct function *function);
// The key of a site in the walk's contexts.
uint32_t site_key(struct context_walk *walk, struct call_site site);
// Whether the calls of the entered stack, on their way to `function`, may pass a site. If not, nothing folds there.
bool may_pass_site(struct context_walk *walk, const struct function *function, uint32_t key);
// False if the code, or a call on the way to it, has no debug info.
bool line_context(struct context_walk *walk, const struct inline_frame *frame, struct frames *context);

// The leaf takes one more level, as may what it calls.
enum { MOST_CONTEXT_SITES = PROFILE_MAX_DEPTH - 2 };

// A context that is too deep becomes empty, and fails the walk.
static inline struct frames within_depth_limit(struct context_walk *walk, struct frames context)
{
    bool is_too_deep = context.count > MOST_CONTEXT_SITES;
    walk->met_too_deep |= is_too_deep;
    return (struct frames){context.keys, is_too_deep ? 0 : context.count};
}

// Finds the record of `name` in a context, or adds a placeholder. Its caller's is then the last of `walk->callers`.
struct record *context_record(struct context_walk *walk, struct frames context, const struct name *name);

static inline struct call_site site_of(const struct context_walk *walk, uint64_t key)
{
    return walk->sites.entries[key].key;
}

// What to do with the stacks. `start` and `finish` make and free a thread's own state.
struct stack_visitor {
    void *(*start)(struct context_walk *walk, void *shared);
    void (*visit)(void *state, size_t stack); // The stack has samples, and has been entered.
    void (*finish)(void *state);
    void *shared;
};

// Visits every chosen stack on the job's threads, and adds what they found to the profile.
bool visit_stacks(const struct symbolize_job *job, const struct stack_visitor *visitor, struct profile *profile,
                  struct error *error);

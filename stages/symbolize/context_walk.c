#include "stages/symbolize/context_walk.h"

#include <omp.h>

#include "formats/sample/record_sum.h"

// Neighbours share most of their contexts, so a thread takes many at a time.
enum { CHUNKS_PER_THREAD = 32, FEWEST_CHUNK_STACKS = 64 };

uint32_t site_key(struct context_walk *walk, struct call_site site)
{
    return map_insert(&walk->sites, &site);
}

static void add_site(struct context_walk *walk, const struct name *caller, struct location location)
{
    vector_push(&walk->run_sites, site_key(walk, (struct call_site){caller, location}));
}

static void add_gap(const struct context_walk *walk, struct site_run *run)
{
    *run = (struct site_run){.first = (uint32_t)walk->run_sites.count, .follows_gap = true};
}

static void add_probe_inliners(struct context_walk *walk, const struct probe_frame *frame, struct site_run *run)
{
    if (has_probed_caller(frame)) {
        add_probe_inliners(walk, frame->caller, run);
        add_site(walk, frame->caller->name, (struct location){frame->call_index, 0});
    } else if (frame->caller) {
        add_gap(walk, run);
    }
}

static void add_line_inliners(struct context_walk *walk, const struct inline_frame *frame)
{
    if (!frame->caller)
        return;
    add_line_inliners(walk, frame->caller);
    add_site(walk, frame->caller->name, line_location(walk->job, frame->call_line, frame->call_discriminator));
}

static void add_call(struct context_walk *walk, uint64_t address, struct site_run *run)
{
    const struct symbolize_job *job = walk->job;
    if (job->probes) {
        const struct probe *probe = call_probe_at(job->probes, address);
        if (probe) {
            add_probe_inliners(walk, probe->frame, run);
            add_site(walk, probe->frame->name, (struct location){probe->index, 0});
            return;
        }
    } else {
        struct source_position position = source_position_at(job->program, address);
        if (position.frame) {
            add_line_inliners(walk, position.frame);
            add_site(walk, position.frame->name, line_location(job, position.line, position.discriminator));
            return;
        }
    }
    add_gap(walk, run);
}

static struct site_run make_run(struct context_walk *walk, struct run_key key)
{
    struct site_run run = {.first = (uint32_t)walk->run_sites.count};
    if (key.call) {
        add_call(walk, key.call, &run);
        if (walk->tail_graph)
            tail_search_run(&walk->search, walk->tail_graph, key.call, key.subject);
        for (size_t i = 0; i < walk->search.jumps.count; i++)
            add_call(walk, walk->search.jumps.items[i], &run);
    } else if (walk->job->probes) {
        add_probe_inliners(walk, key.subject, &run);
    } else {
        add_line_inliners(walk, key.subject);
    }
    run.count = (uint32_t)walk->run_sites.count - run.first;
    return run;
}

static struct site_run find_run(struct context_walk *walk, struct run_key key)
{
    size_t known = walk->runs.count;
    struct site_run *run = map_value(&walk->runs, &key);
    if (walk->runs.count > known)
        *run = make_run(walk, key);
    return *run;
}

// Drops the sites above those of the expanded calls.
static struct expansion return_to_calls(struct context_walk *walk)
{
    struct expansion last = walk->expansions.count ? vector_last(&walk->expansions) : (struct expansion){0};
    frame_stack_cut(&walk->frames, last.end_site);
    return last;
}

static void push_run(struct context_walk *walk, struct site_run run)
{
    for (size_t i = run.first; i < run.first + run.count; i++)
        frame_stack_push(&walk->frames, walk->run_sites.items[i]);
}

static void expand_next_call(struct context_walk *walk, const struct function *callee)
{
    struct expansion expansion = return_to_calls(walk);
    uint64_t call = walk->calls.items[walk->expansions.count];
    struct site_run run = find_run(walk, (struct run_key){call, callee});
    // Start-up code, such as a static libc's or Rust's `main`, has no debug info and stands below every context.
    // But a chain that comes straight from the call into a shared libc has lost frames.
    bool loses_callers = expansion.has_gap || expansion.end_site > 0 || call == walk->job->call_into_libc;
    if (run.follows_gap)
        expansion = (struct expansion){.first_site = expansion.end_site, .has_gap = loses_callers};
    push_run(walk, run);
    expansion.end_site = walk->frames.keys.count;
    vector_push(&walk->expansions, expansion);
}

void context_walk_enter(struct context_walk *walk, size_t stack)
{
    struct frames calls = stack_path_calls(&walk->path, walk->job, stack);
    size_t common = common_frames(calls, (struct frames){walk->calls.items, walk->calls.count});
    walk->calls.count = common;
    if (calls.count > common)
        vector_append(&walk->calls, calls.keys + common, calls.count - common);
    // Inferred frames depend on where a call came to, which for the last one only the leaf tells.
    size_t undecided = walk->tail_graph != NULL;
    walk->expansions.count = MIN(walk->expansions.count, common - MIN(common, undecided));
    for (size_t next = walk->expansions.count; next + undecided < calls.count; next++)
        expand_next_call(walk, undecided ? function_at(walk->job->program, calls.keys[next + 1]) : NULL);
}

static struct frames fold_with_inliners(struct context_walk *walk, const void *inlined_frame)
{
    const struct symbolize_options *options = walk->job->options;
    struct expansion calls = return_to_calls(walk);
    struct site_run run = inlined_frame ? find_run(walk, (struct run_key){0, inlined_frame}) : (struct site_run){0};
    size_t first = run.follows_gap ? calls.end_site : calls.first_site;
    push_run(walk, run);
    return frame_stack_fold(&walk->frames, first, options->recursion_limit, options->context_depth);
}

static inline void expand_last_call(struct context_walk *walk, const struct function *function)
{
    if (walk->tail_graph && walk->calls.count &&
        (walk->expansions.count < walk->calls.count || walk->leaf_function != function)) {
        walk->expansions.count = walk->calls.count - 1;
        walk->leaf_function = function;
        expand_next_call(walk, function);
    }
}

struct frames probe_context(struct context_walk *walk, const struct probe_frame *frame, const struct function *function)
{
    expand_last_call(walk, function);
    return fold_with_inliners(walk, frame->caller ? frame : NULL);
}

bool may_pass_site(struct context_walk *walk, const struct function *function, uint32_t key)
{
    expand_last_call(walk, function);
    return_to_calls(walk);
    return frame_stack_may_hold(&walk->frames, key);
}

bool line_context(struct context_walk *walk, const struct inline_frame *frame, struct frames *context)
{
    if (!frame || return_to_calls(walk).has_gap)
        return false;
    *context = fold_with_inliners(walk, frame->caller ? frame : NULL);
    return true;
}

static struct record *next_record(struct context_walk *walk, const struct name *name)
{
    if (!walk->callers.count)
        return profile_function(&walk->profile, name);
    return record_context(&walk->profile.arena, vector_last(&walk->callers),
                          site_of(walk, vector_last(&walk->record_sites)).location, name);
}

struct record *context_record(struct context_walk *walk, struct frames context, const struct name *name)
{
    context = within_depth_limit(walk, context);
    size_t common = common_frames(context, (struct frames){walk->record_sites.items, walk->record_sites.count});
    walk->callers.count = walk->record_sites.count = common;
    for (size_t i = common; i < context.count; i++) {
        struct record *caller = next_record(walk, site_of(walk, context.keys[i]).caller);
        vector_push(&walk->callers, caller);
        vector_push(&walk->record_sites, context.keys[i]);
    }
    return next_record(walk, name);
}

void context_walk_free(struct context_walk *walk)
{
    profile_free(&walk->profile);
    stack_path_free(&walk->path);
    tail_search_free(&walk->search);
    map_free(&walk->sites);
    vector_free(&walk->run_sites);
    map_free(&walk->runs);
    vector_free(&walk->calls);
    vector_free(&walk->expansions);
    frame_stack_free(&walk->frames);
    vector_free(&walk->record_sites);
    vector_free(&walk->callers);
}

static void absorb_profile(struct profile *target, struct profile *source)
{
    struct record_sum sum = {.arena = &target->arena, .weight = 1, .absorb = true};
    for (size_t i = 0; i < source->functions.count; i++)
        profile_add_record(&sum, target, source->functions.entries[i].value);
    arena_adopt(&target->arena, &source->arena);
}

static size_t stacks_per_chunk(const struct symbolize_job *job)
{
    return MAX(job->stack_limit / ((size_t)job->threads * CHUNKS_PER_THREAD), FEWEST_CHUNK_STACKS);
}

bool visit_stacks(const struct symbolize_job *job, const struct stack_visitor *visitor, struct profile *profile,
                  struct error *error)
{
    struct tail_graph *graph = job->probes && job->options->infers_missing_frames ? tail_graph_create(job) : NULL;
    struct profile **parts = allocate(struct profile *, (size_t)job->threads);
    bool met_too_deep = false;
#pragma omp parallel num_threads(job->threads) reduction(|| : met_too_deep)
    {
        struct context_walk walk = {job, graph, .profile = {.names = profile->names, .traits = profile->traits}};
        int thread = omp_get_thread_num();
        parts[thread] = &walk.profile;
        void *state = visitor->start(&walk, visitor->shared);
#pragma omp for schedule(dynamic, stacks_per_chunk(job))
        for (size_t stack = 0; stack < job->stack_limit; stack++) {
            if (!stack_has_samples(job, stack))
                continue;
            context_walk_enter(&walk, stack);
            visitor->visit(state, stack);
        }
        visitor->finish(state);
        for (int distance = 1; distance < omp_get_num_threads(); distance *= 2) {
            if (thread % (2 * distance) == 0 && thread + distance < omp_get_num_threads())
                absorb_profile(&walk.profile, parts[thread + distance]);
#pragma omp barrier
        }
        if (thread == 0)
            absorb_profile(profile, &walk.profile);
        met_too_deep = walk.met_too_deep;
        context_walk_free(&walk);
    }
    free((void *)parts);
    tail_graph_destroy(graph);
    return !met_too_deep ||
           fail(error, "%s: a calling context is more than %d frames deep; pass --csprof-max-context-depth",
                program_facts(job->program)->path, MOST_CONTEXT_SITES);
}

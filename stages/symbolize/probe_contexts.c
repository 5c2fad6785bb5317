// Context-sensitive profiles by pseudo probes. Ranges count the block probes, and branches the call probes.
#include <omp.h>

#include "base/sort.h"
#include "stages/symbolize/probe_outline.h"

enum { PREFETCHED_TALLIES = 16 };

struct probe_work {
    const struct probe_plan *plan;
    struct probe_store *store; // Null if each context gets its record at once.
};

// A record, or a node of the outline.
union probe_context {
    struct record *record;
    uint32_t node;
};

// A frame of code under the last stack that ran it.
struct probe_visit {
    union probe_context context, caller;
    uint32_t found_stack, hit_stack; // Each plus one.
    uint32_t depth;                  // The sites of its context.
    uint32_t site_plus_one;          // The walk's key of the call that inlined it, under any stack.
};

struct probe_counter {
    struct context_walk *walk;
    const struct probe_plan *plan;
    struct probe_outliner *outliner; // Or null.
    uint64_t *slot_counts;           // Zeros between stacks.
    struct probe_visit *visits;
    VECTOR(uint32_t) hit_frames;
    uint32_t stack_plus_one;
};

static void *start(struct context_walk *walk, void *shared)
{
    const struct probe_work *work = shared;
    const struct probe_table *table = walk->job->probes;
    // With an outline, the profile is only what the pre-inliner takes its thresholds from.
    if (work->store && omp_get_thread_num() == 0)
        sum_probes_by_function(walk->job, work->plan, &walk->profile);
    struct probe_counter *counter = allocate(struct probe_counter, 1);
    *counter = (struct probe_counter){walk, work->plan,
                                      work->store ? probe_outliner_of(work->store, omp_get_thread_num()) : NULL,
                                      .slot_counts = allocate_zeroed(uint64_t, table->probe_count),
                                      .visits = allocate_zeroed(struct probe_visit, table->frame_count)};
    return counter;
}

static void finish(void *state)
{
    struct probe_counter *counter = state;
    free(counter->slot_counts);
    free(counter->visits);
    vector_free(&counter->hit_frames);
    free(counter);
}

static void find_from_the_top(struct probe_counter *counter, uint32_t frame)
{
    struct context_walk *walk = counter->walk;
    const struct probe_frame *code = &counter->plan->table->frames[frame];
    struct frames context = within_depth_limit(walk, probe_context(walk, code, counter->plan->frames[frame].function));
    struct probe_visit *visit = &counter->visits[frame];
    visit->depth = (uint32_t)context.count;
    if (counter->outliner) {
        visit->context.node = outline_context(counter->outliner, walk, context, code->name, &visit->caller.node);
    } else {
        visit->context.record = context_record(walk, context, code->name);
        visit->caller.record = context.count ? vector_last(&walk->callers) : NULL;
    }
}

static const struct probe_visit *find_context(struct probe_counter *counter, uint32_t frame);

// Nearly all contexts are inlined code, one step below a context that is known already.
static inline bool find_below_caller(struct probe_counter *counter, uint32_t frame)
{
    const struct frame_layout *layout = &counter->plan->frames[frame];
    const struct probe_frame *code = &counter->plan->table->frames[frame];
    struct probe_visit *visit = &counter->visits[frame];
    struct location location = {layout->call_index, 0};
    if (!layout->extends_caller)
        return false;
    if (!visit->site_plus_one)
        visit->site_plus_one = site_key(counter->walk, (struct call_site){code->caller->name, location}) + 1;
    if (may_pass_site(counter->walk, layout->function, visit->site_plus_one - 1))
        return false;
    const struct probe_visit *caller = find_context(counter, layout->caller);
    if (caller->depth >= MOST_CONTEXT_SITES)
        return false;
    visit->depth = caller->depth + 1;
    visit->caller = caller->context;
    if (counter->outliner)
        visit->context.node = outline_inlinee(counter->outliner, caller->context.node, frame);
    else
        visit->context.record =
            record_context(&counter->walk->profile.arena, caller->context.record, location, code->name);
    return true;
}

static const struct probe_visit *find_context(struct probe_counter *counter, uint32_t frame)
{
    struct probe_visit *visit = &counter->visits[frame];
    if (visit->found_stack != counter->stack_plus_one && !find_below_caller(counter, frame))
        find_from_the_top(counter, frame);
    visit->found_stack = counter->stack_plus_one;
    return visit;
}

static struct record *use_record(const struct probe_visit *visit, const struct frame_layout *layout)
{
    visit->context.record->is_placeholder = false;
    visit->context.record->attributes |= layout->is_inlined ? ATTRIBUTE_WAS_INLINED : 0;
    return visit->context.record;
}

static void count_frame(struct probe_counter *counter, uint32_t frame)
{
    const struct frame_layout *layout = &counter->plan->frames[frame];
    const struct probe_visit *visit = find_context(counter, frame);
    struct arena *arena = &counter->walk->profile.arena;
    uint64_t *counts = counter->slot_counts + layout->first_slot;
    if (counter->outliner) {
        outline_frame_lines(counter->outliner, visit->context.node, visit->caller.node, frame, counts);
    } else {
        add_frame_lines(arena, use_record(visit, layout), counter->plan, frame, counts);
        if (layout->is_called && visit->depth)
            add_inlined_call(arena, visit->caller.record, counter->plan, frame, counts);
    }
    memset(counts, 0, layout->line_count * sizeof *counts);
}

static inline bool id_before(const uint32_t *left, const uint32_t *right)
{
    return *left < *right;
}

DEFINE_SORT(sort_ids, uint32_t, id_before)

static void count_ranges(struct probe_counter *counter, const struct pair_counts *ranges, size_t stack)
{
    const struct probe_plan *plan = counter->plan;
    counter->hit_frames.count = 0;
    for (size_t i = ranges->first_tally[stack]; i < ranges->first_tally[stack + 1]; i++) {
        struct tally tally = ranges->tallies.items[i];
        struct block_range blocks = plan->ranges[tally.pair];
        if (i + PREFETCHED_TALLIES < ranges->tallies.count) {
            __builtin_prefetch(&plan->ranges[ranges->tallies.items[i + PREFETCHED_TALLIES].pair]);
            __builtin_prefetch(
                &plan->blocks[plan->ranges[ranges->tallies.items[i + PREFETCHED_TALLIES / 2].pair].first]);
        }
        for (uint32_t at = blocks.first; at < blocks.end; at++) {
            struct block_probe block = plan->blocks[at];
            add_count(&counter->slot_counts[block.slot], tally.count);
            if (counter->visits[block.frame].hit_stack != counter->stack_plus_one) {
                counter->visits[block.frame].hit_stack = counter->stack_plus_one;
                vector_push(&counter->hit_frames, block.frame);
                __builtin_prefetch(&plan->frames[block.frame]);
            }
        }
    }
    // Callers first: then a record mostly gets its lines in one piece.
    if (!counter->outliner)
        sort_ids(counter->hit_frames.items, counter->hit_frames.count);
    for (size_t i = 0; i < counter->hit_frames.count; i++)
        count_frame(counter, counter->hit_frames.items[i]);
}

static void count_branches(struct probe_counter *counter, const struct pair_counts *branches, size_t stack)
{
    for (size_t i = branches->first_tally[stack]; i < branches->first_tally[stack + 1]; i++) {
        struct tally tally = branches->tallies.items[i];
        if (i + PREFETCHED_TALLIES < branches->tallies.count)
            __builtin_prefetch(&counter->plan->calls[branches->tallies.items[i + PREFETCHED_TALLIES].pair]);
        uint32_t frame = counter->plan->calls[tally.pair].frame;
        if (frame == NO_CALL_PROBE)
            continue;
        const struct probe_visit *visit = find_context(counter, frame);
        if (counter->outliner)
            outline_probed_call(counter->outliner, visit->context.node, tally.pair, tally.count);
        else
            add_probed_call(&counter->walk->profile.arena, use_record(visit, &counter->plan->frames[frame]),
                            counter->plan, tally.pair, tally.count);
    }
}

static void visit(void *state, size_t stack)
{
    struct probe_counter *counter = state;
    const struct counts *counts = counter->walk->job->chosen->counts;
    counter->stack_plus_one = (uint32_t)stack + 1;
    count_ranges(counter, &counts->ranges, stack);
    count_branches(counter, &counts->branches, stack);
}

bool make_probe_contexts(const struct symbolize_job *job, struct profile *profile, struct outline **outline,
                         struct error *error)
{
    struct probe_plan plan = probe_plan_create(job);
    struct probe_work work = {&plan,
                              job->options->may_outline ? probe_store_create(&plan, job->threads, outline) : NULL};
    bool done = visit_stacks(job, &(struct stack_visitor){start, visit, finish, &work}, profile, error);
    arena_free(&plan.arena);
    return done;
}

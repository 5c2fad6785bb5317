// Context-sensitive profiles by pseudo probes. Ranges count the block probes, and branches the call probes.
#include <omp.h>

#include "base/sort.h"
#include "stages/symbolize/probe_outline.h"

struct probe_work {
    const struct probe_plan *plan;
    struct probe_store *store; // Null if each context gets its record at once.
};

// The context of a frame of code under one stack: a record, or a node of the outline.
struct probe_visit {
    union {
        struct record *record;
        uint32_t node;
    };
    size_t stack_plus_one;
};

struct probe_counter {
    struct context_walk *walk;
    const struct probe_plan *plan;
    struct probe_outliner *outliner; // Or null.
    uint64_t *slot_counts;           // Zeros between stacks.
    struct probe_visit *visits;
    VECTOR(uint32_t) hit_frames;
};

static void *start(struct context_walk *walk, const void *shared)
{
    const struct probe_work *work = shared;
    const struct probe_table *table = walk->job->probes;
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

static struct probe_visit enter_frame(struct probe_counter *counter, const struct probe_frame *frame, size_t stack)
{
    struct frames context = probe_context(counter->walk, frame, counter->plan->frames[frame->id].function);
    struct probe_visit visit = {.stack_plus_one = stack + 1};
    if (counter->outliner) {
        visit.node = outline_frame(counter->outliner, counter->walk, context, frame);
    } else {
        visit.record = context_record(counter->walk, context, frame->name);
        visit.record->attributes |= frame->caller ? ATTRIBUTE_WAS_INLINED : 0;
    }
    counter->visits[frame->id] = visit;
    return visit;
}

static void count_frame(struct probe_counter *counter, const struct probe_frame *frame, size_t stack)
{
    struct context_walk *walk = counter->walk;
    struct probe_visit visit = enter_frame(counter, frame, stack);
    uint64_t *counts = counter->slot_counts + frame->first_probe;
    if (counter->outliner) {
        outline_frame_lines(counter->outliner, visit.node, frame, counts);
    } else {
        add_frame_lines(&walk->profile.arena, visit.record, counter->plan, frame, counts);
        uint64_t entries = frame_entries(counter->plan, frame, counts);
        if (entries && frame->caller && walk->callers.count)
            add_inlined_call(&walk->profile.arena, vector_last(&walk->callers), frame, entries);
    }
    memset(counts, 0, counter->plan->frames[frame->id].line_count * sizeof *counts);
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
        for (uint32_t at = blocks.first; at < blocks.end; at++) {
            struct block_probe block = plan->blocks[at];
            add_count(&counter->slot_counts[block.slot], tally.count);
            if (counter->visits[block.frame].stack_plus_one != stack + 1) {
                counter->visits[block.frame].stack_plus_one = stack + 1;
                vector_push(&counter->hit_frames, block.frame);
            }
        }
    }
    // Callers first: then a record mostly gets its lines in one piece.
    sort_ids(counter->hit_frames.items, counter->hit_frames.count);
    for (size_t i = 0; i < counter->hit_frames.count; i++)
        count_frame(counter, &counter->walk->job->probes->frames[counter->hit_frames.items[i]], stack);
}

static void count_branches(struct probe_counter *counter, const struct pair_counts *branches, size_t stack)
{
    for (size_t i = branches->first_tally[stack]; i < branches->first_tally[stack + 1]; i++) {
        struct tally tally = branches->tallies.items[i];
        struct probed_call call = counter->plan->calls[tally.pair];
        if (!call.probe)
            continue;
        struct probe_visit visit = counter->visits[call.probe->frame->id];
        if (visit.stack_plus_one != stack + 1)
            visit = enter_frame(counter, call.probe->frame, stack);
        if (counter->outliner)
            outline_probed_call(counter->outliner, visit.node, tally.pair, tally.count);
        else
            add_probed_call(&counter->walk->profile.arena, visit.record, call, tally.count);
    }
}

static void visit(void *state, size_t stack)
{
    struct probe_counter *counter = state;
    const struct counts *counts = counter->walk->job->chosen->counts;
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
    if (done && work.store)
        probe_store_sum_functions(work.store, profile);
    arena_free(&plan.arena);
    return done;
}

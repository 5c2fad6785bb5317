// Context-sensitive profiles by pseudo probes. Ranges count the block probes, and branches the call probes.
#include "base/sort.h"
#include "formats/sample/record_sum.h"
#include "stages/symbolize/context_walk.h"

// A frame that ran lists all its probes, as lines. Their slots are the frame's places in the probe table.
struct frame_layout {
    uint32_t line_count;
    const struct function *function;
};

struct block_probe {
    uint32_t frame, slot;
};

struct block_range {
    uint32_t first, end;
};

struct probed_call {
    const struct probe *probe; // Null for any other branch.
    const struct name *callee;
};

// What does not depend on the stack.
struct probe_plan {
    struct frame_layout *frames;
    struct location *slots;
    struct block_probe *blocks; // By address.
    struct block_range *ranges; // For each range of the counts.
    struct probed_call *calls;  // For each branch.
};

static inline bool location_before(const struct location *left, const struct location *right)
{
    return location_order(*left) < location_order(*right);
}

DEFINE_SORT(sort_locations, struct location, location_before)

static void lay_out_frame(const struct symbolize_job *job, const struct probe_frame *frame, struct probe_plan *plan)
{
    const struct probe *probes = job->probes->by_frame + frame->first_probe;
    struct location *slots = plan->slots + frame->first_probe;
    struct frame_layout layout = {0};
    for (size_t i = 0; i < frame->probe_count; i++) {
        slots[i] = (struct location){probes[i].index, probes[i].discriminator};
        if (!layout.function)
            layout.function = function_at(job->program, probes[i].address);
    }
    sort_locations(slots, frame->probe_count);
    for (size_t i = 0; i < frame->probe_count; i++)
        if (i == 0 || location_before(&slots[layout.line_count - 1], &slots[i]))
            slots[layout.line_count++] = slots[i];
    plan->frames[frame->id] = layout;
}

static struct block_probe place_block(const struct probe_plan *plan, const struct probe *probe)
{
    const struct probe_frame *frame = probe->frame;
    struct location location = {probe->index, probe->discriminator};
    PARTITION_POINT(line, plan->frames[frame->id].line_count,
                    location_before(&plan->slots[frame->first_probe + line], &location));
    return (struct block_probe){frame->id, frame->first_probe + (uint32_t)line};
}

static struct probe_plan make_plan(const struct symbolize_job *job, struct arena *arena)
{
    const struct probe_table *table = job->probes;
    const struct counts *counts = job->chosen->counts;
    struct probe_plan plan = {arena_array(arena, struct frame_layout, table->frame_count),
                              arena_array(arena, struct location, table->probe_count),
                              arena_array(arena, struct block_probe, table->probe_count),
                              arena_array(arena, struct block_range, counts->ranges.pairs.count),
                              arena_array(arena, struct probed_call, counts->branches.pairs.count)};
    uint32_t *blocks_before = arena_array(arena, uint32_t, table->probe_count + 1);
    blocks_before[0] = 0;
    for (size_t i = 0; i < table->probe_count; i++)
        blocks_before[i + 1] = blocks_before[i] + (table->by_address[i]->kind == PROBE_BLOCK);
#pragma omp parallel num_threads(job->threads)
    {
#pragma omp for
        for (size_t i = 0; i < table->frame_count; i++)
            lay_out_frame(job, &table->frames[i], &plan);
#pragma omp for nowait
        for (size_t i = 0; i < table->probe_count; i++)
            if (table->by_address[i]->kind == PROBE_BLOCK)
                plan.blocks[blocks_before[i]] = place_block(&plan, table->by_address[i]);
#pragma omp for nowait
        for (size_t i = 0; i < counts->ranges.pairs.count; i++) {
            struct address_pair range = counts->ranges.pairs.items[i];
            plan.ranges[i] = (struct block_range){blocks_before[probe_position(table, range.from)],
                                                  blocks_before[probe_position(table, range.to + 1)]};
        }
#pragma omp for nowait
        for (size_t i = 0; i < counts->branches.pairs.count; i++) {
            struct address_pair branch = counts->branches.pairs.items[i];
            const struct probe *probe = call_probe_at(table, branch.from);
            plan.calls[i] = (struct probed_call){probe, probe ? callee_at(job->program, branch.to) : NULL};
        }
    }
    return plan;
}

struct probe_counter {
    struct context_walk *walk;
    const struct probe_plan *plan;
    uint64_t *slot_counts; // Zeros between stacks.
    struct frame_visit *visits;
    VECTOR(uint32_t) hit_frames;
    VECTOR(struct line_count) lines;
};

static void *start(struct context_walk *walk, const void *plan)
{
    const struct probe_table *table = walk->job->probes;
    struct probe_counter *counter = allocate(struct probe_counter, 1);
    *counter = (struct probe_counter){walk, plan, .slot_counts = allocate_zeroed(uint64_t, table->probe_count),
                                      .visits = allocate_zeroed(struct frame_visit, table->frame_count)};
    return counter;
}

static void finish(void *state)
{
    struct probe_counter *counter = state;
    free(counter->slot_counts);
    free(counter->visits);
    vector_free(&counter->hit_frames);
    vector_free(&counter->lines);
    free(counter);
}

static struct record *enter_frame(struct probe_counter *counter, const struct probe_frame *frame, size_t stack)
{
    struct frames context = probe_context(counter->walk, frame, counter->plan->frames[frame->id].function);
    struct record *record = context_record(counter->walk, context, frame->name);
    record->checksum = frame->checksum;
    record->attributes |= frame->caller ? ATTRIBUTE_WAS_INLINED : 0;
    counter->visits[frame->id] = (struct frame_visit){record, stack + 1};
    return record;
}

static void count_call(struct arena *arena, struct record *caller, struct location call, uint64_t count)
{
    add_count(record_line(arena, caller, call), count);
    add_count(&caller->total, count);
}

// No branch enters inlined code, so its first block stands for the call.
static void count_inlined_call(struct context_walk *walk, const struct probe_frame *frame, uint64_t count)
{
    struct record *caller = vector_last(&walk->callers);
    struct location call = site_of(walk, vector_last(&walk->record_sites)).location;
    caller->is_placeholder = false;
    caller->checksum = frame->caller->checksum;
    count_call(&walk->profile.arena, caller, call, count);
    add_count(record_target(&walk->profile.arena, caller, call, frame->name), count);
}

static void count_frame(struct probe_counter *counter, const struct probe_frame *frame, size_t stack)
{
    struct context_walk *walk = counter->walk;
    struct arena *arena = &walk->profile.arena;
    struct record *record = enter_frame(counter, frame, stack);
    uint32_t line_count = counter->plan->frames[frame->id].line_count;
    bool is_first = record->lines.count == 0;
    counter->lines.count = 0;
    struct line_count *lines =
        is_first ? arena_array(arena, struct line_count, line_count) : vector_extend(&counter->lines, line_count);
    uint64_t entries = 0;
    for (size_t i = 0; i < line_count; i++) {
        size_t slot = frame->first_probe + i;
        lines[i] = (struct line_count){counter->plan->slots[slot], counter->slot_counts[slot]};
        counter->slot_counts[slot] = 0;
        add_count(&record->total, lines[i].count);
        if (lines[i].location.line == ENTRY_PROBE_INDEX)
            add_count(&entries, lines[i].count);
    }
    line_list list = {lines, line_count, line_count};
    if (is_first)
        record->lines = list;
    else
        record_add_body(&(struct record_sum){.arena = arena, .weight = 1}, record, &(struct record){.lines = list});
    add_count(&record->head, entries);
    if (entries && frame->caller && walk->callers.count)
        count_inlined_call(walk, frame, entries);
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
    struct arena *arena = &counter->walk->profile.arena;
    for (size_t i = branches->first_tally[stack]; i < branches->first_tally[stack + 1]; i++) {
        struct tally tally = branches->tallies.items[i];
        struct probed_call call = counter->plan->calls[tally.pair];
        if (!call.probe)
            continue;
        struct frame_visit visit = counter->visits[call.probe->frame->id];
        struct record *record =
            visit.stack_plus_one == stack + 1 ? visit.record : enter_frame(counter, call.probe->frame, stack);
        count_call(arena, record, (struct location){call.probe->index, 0}, tally.count);
        if (call.callee)
            add_count(record_target(arena, record, (struct location){call.probe->index, call.probe->discriminator},
                                    call.callee),
                      tally.count);
    }
}

static void visit(void *state, size_t stack)
{
    struct probe_counter *counter = state;
    const struct counts *counts = counter->walk->job->chosen->counts;
    count_ranges(counter, &counts->ranges, stack);
    count_branches(counter, &counts->branches, stack);
}

bool make_probe_contexts(const struct symbolize_job *job, struct profile *profile, struct error *error)
{
    struct arena arena = {0};
    struct probe_plan plan = make_plan(job, &arena);
    bool done = visit_stacks(job, &(struct stack_visitor){start, visit, finish, &plan}, profile, error);
    arena_free(&arena);
    return done;
}

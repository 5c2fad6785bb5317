#include "stages/symbolize/probe_plan.h"

#include "base/sort.h"

static inline bool location_before(const struct location *left, const struct location *right)
{
    return location_order(*left) < location_order(*right);
}

DEFINE_SORT(sort_locations, struct location, location_before)

static void lay_out_frame(const struct symbolize_job *job, const struct probe_frame *frame, struct probe_plan *plan)
{
    const struct probe *probes = job->probes->by_frame + frame->first_probe;
    struct location *slots = plan->slots + frame->first_probe;
    struct frame_layout layout = {.first_slot = frame->first_probe,
                                  .caller = frame->caller ? frame->caller->id : 0,
                                  .call_index = frame->call_index,
                                  .is_inlined = frame->caller != NULL,
                                  .is_called = has_probed_caller(frame) && job->options->context_depth != 0};
    for (size_t i = 0; i < frame->probe_count; i++) {
        slots[i] = (struct location){probes[i].index, probes[i].discriminator};
        if (!layout.function)
            layout.function = function_at(job->program, probes[i].address);
    }
    sort_locations(slots, frame->probe_count);
    for (size_t i = 0; i < frame->probe_count; i++)
        if (i == 0 || location_before(&slots[layout.line_count - 1], &slots[i]))
            slots[layout.line_count++] = slots[i];
    for (size_t i = 0; i < layout.line_count; i++) {
        layout.first_entry += slots[i].line < ENTRY_PROBE_INDEX;
        layout.end_entry += slots[i].line <= ENTRY_PROBE_INDEX;
    }
    if (layout.line_count)
        layout.first_line = slots[0];
    plan->frames[frame->id] = layout;
}

static bool repeats_an_outer_site(const struct probe_frame *frame)
{
    for (const struct probe_frame *outer = frame->caller; outer->caller; outer = outer->caller)
        if (outer->call_index == frame->call_index && outer->caller->name == frame->caller->name)
            return true;
    return false;
}

static void relate_to_callers(const struct symbolize_job *job, struct probe_plan *plan)
{
    // A frame without probes of its own is in its inlinees' function.
    for (size_t i = job->probes->frame_count; i-- > 0;) {
        struct frame_layout *layout = &plan->frames[i];
        struct frame_layout *caller = &plan->frames[layout->caller];
        if (layout->is_inlined && !caller->line_count && !caller->function)
            caller->function = layout->function;
        layout->extends_caller = layout->is_called && job->options->context_depth < 0 &&
                                 caller->function == layout->function &&
                                 !repeats_an_outer_site(&job->probes->frames[i]);
    }
}

static struct block_probe place_block(const struct probe_plan *plan, const struct probe *probe)
{
    const struct probe_frame *frame = probe->frame;
    struct location location = {probe->index, probe->discriminator};
    PARTITION_POINT(line, plan->frames[frame->id].line_count,
                    location_before(&plan->slots[frame->first_probe + line], &location));
    return (struct block_probe){frame->id, frame->first_probe + (uint32_t)line};
}

struct probe_plan probe_plan_create(const struct symbolize_job *job)
{
    const struct probe_table *table = job->probes;
    const struct counts *counts = job->chosen->counts;
    struct probe_plan plan = {.table = table, .call_count = counts->branches.pairs.count};
    struct arena *arena = &plan.arena;
    plan.frames = arena_array(arena, struct frame_layout, table->frame_count);
    plan.slots = arena_array(arena, struct location, table->probe_count);
    plan.blocks = arena_array(arena, struct block_probe, table->probe_count);
    plan.ranges = arena_array(arena, struct block_range, counts->ranges.pairs.count);
    plan.calls = arena_array(arena, struct probed_call, counts->branches.pairs.count);
    uint32_t *blocks_before = arena_array(arena, uint32_t, table->probe_count + 1);
    blocks_before[0] = 0;
    for (size_t i = 0; i < table->probe_count; i++)
        blocks_before[i + 1] = blocks_before[i] + (table->by_address[i]->kind == PROBE_BLOCK);
#pragma omp parallel num_threads(job->threads)
    {
#pragma omp for
        for (size_t i = 0; i < table->frame_count; i++)
            lay_out_frame(job, &table->frames[i], &plan);
#pragma omp single nowait
        relate_to_callers(job, &plan);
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
            plan.calls[i] = probe ? (struct probed_call){callee_at(job->program, branch.to),
                                                         probe->frame->id,
                                                         {probe->index, probe->discriminator}}
                                  : (struct probed_call){.frame = NO_CALL_PROBE};
        }
    }
    return plan;
}

void add_frame_lines(struct arena *arena, struct record *record, const struct probe_plan *plan, uint32_t frame,
                     const uint64_t *counts)
{
    const struct frame_layout *layout = &plan->frames[frame];
    if (!record->lines.count)
        record->lines = (line_list){arena_array(arena, struct line_count, layout->line_count), 0, layout->line_count};
    for (size_t i = 0; i < layout->line_count; i++) {
        add_count(record_line(arena, record, plan->slots[layout->first_slot + i]), counts[i]);
        add_count(&record->total, counts[i]);
    }
    add_count(&record->head, frame_entries(layout, counts));
    record->checksum = plan->table->frames[frame].checksum;
}

static void add_call(struct arena *arena, struct record *caller, const struct probe_plan *plan, struct probed_call call,
                     uint64_t count)
{
    add_count(record_line(arena, caller, (struct location){call.location.line, 0}), count);
    add_count(&caller->total, count);
    if (call.callee)
        add_count(record_target(arena, caller, call.location, call.callee), count);
    caller->checksum = plan->table->frames[call.frame].checksum;
    caller->is_placeholder = false;
}

void add_inlined_call(struct arena *arena, struct record *caller, const struct probe_plan *plan, uint32_t frame,
                      const uint64_t *counts)
{
    const struct frame_layout *layout = &plan->frames[frame];
    struct probed_call call = {plan->table->frames[frame].name, layout->caller, {layout->call_index, 0}};
    uint64_t entries = frame_entries(layout, counts);
    if (entries)
        add_call(arena, caller, plan, call, entries);
}

void add_probed_call(struct arena *arena, struct record *caller, const struct probe_plan *plan, uint32_t branch,
                     uint64_t count)
{
    add_call(arena, caller, plan, plan->calls[branch], count);
}

static struct record *function_of_frame(struct profile *profile, const struct probe_plan *plan, uint32_t frame)
{
    struct record *record = profile_function(profile, plan->table->frames[frame].name);
    record->is_placeholder = false;
    return record;
}

void sum_probes_by_function(const struct symbolize_job *job, const struct probe_plan *plan, struct profile *profile)
{
    const struct counts *counts = job->chosen->counts;
    struct arena *arena = &profile->arena;
    uint64_t *slot_counts = allocate_zeroed(uint64_t, plan->table->probe_count);
    for (size_t i = 0; i < counts->ranges.pairs.count; i++)
        for (uint32_t at = plan->ranges[i].first; at < plan->ranges[i].end; at++)
            add_count(&slot_counts[plan->blocks[at].slot], job->totals[PAIR_RANGE].items[i].count);
    for (uint32_t frame = 0; frame < plan->table->frame_count; frame++) {
        const struct frame_layout *layout = &plan->frames[frame];
        const uint64_t *lines = slot_counts + layout->first_slot;
        add_frame_lines(arena, function_of_frame(profile, plan, frame), plan, frame, lines);
        if (layout->is_called)
            add_inlined_call(arena, function_of_frame(profile, plan, layout->caller), plan, frame, lines);
    }
    for (uint32_t i = 0; i < counts->branches.pairs.count; i++)
        if (plan->calls[i].frame != NO_CALL_PROBE)
            add_probed_call(arena, function_of_frame(profile, plan, plan->calls[i].frame), plan, i,
                            job->totals[PAIR_BRANCH].items[i].count);
    free(slot_counts);
}

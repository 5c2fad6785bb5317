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

struct probe_plan probe_plan_create(const struct symbolize_job *job)
{
    const struct probe_table *table = job->probes;
    const struct counts *counts = job->chosen->counts;
    struct probe_plan plan = {.table = table};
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

void add_frame_lines(struct arena *arena, struct record *record, const struct probe_plan *plan,
                     const struct probe_frame *frame, const uint64_t *counts)
{
    uint32_t line_count = plan->frames[frame->id].line_count;
    if (!record->lines.count)
        record->lines = (line_list){arena_array(arena, struct line_count, line_count), 0, line_count};
    for (size_t i = 0; i < line_count; i++) {
        add_count(record_line(arena, record, plan->slots[frame->first_probe + i]), counts[i]);
        add_count(&record->total, counts[i]);
    }
    add_count(&record->head, frame_entries(plan, frame, counts));
    record->checksum = frame->checksum;
}

static void add_call(struct arena *arena, struct record *caller, const struct probe_frame *frame, uint32_t index,
                     uint64_t count)
{
    add_count(record_line(arena, caller, (struct location){index, 0}), count);
    add_count(&caller->total, count);
    caller->checksum = frame->checksum;
    caller->is_placeholder = false;
}

void add_inlined_call(struct arena *arena, struct record *caller, const struct probe_frame *frame, uint64_t entries)
{
    add_call(arena, caller, frame->caller, frame->call_index, entries);
    add_count(record_target(arena, caller, (struct location){frame->call_index, 0}, frame->name), entries);
}

void add_probed_call(struct arena *arena, struct record *caller, struct probed_call call, uint64_t count)
{
    add_call(arena, caller, call.probe->frame, call.probe->index, count);
    if (call.callee)
        add_count(
            record_target(arena, caller, (struct location){call.probe->index, call.probe->discriminator}, call.callee),
            count);
}

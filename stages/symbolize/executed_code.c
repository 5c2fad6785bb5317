#include "stages/symbolize/executed_code.h"

#include "base/sort.h"

static void list_span(struct program *program, struct address_pair span, struct executed_code *code)
{
    struct code_walk walk = code_walk_over(program, span.from, span.to);
    for (const struct instruction *at; (at = code_walk_next(&walk));)
        vector_push(&code->instructions, (struct executed){.address = at->address});
}

// The innermost functions may differ, as with two calls on one line.
static bool inlined_alike(const struct inline_frame *left, const struct inline_frame *right)
{
    if (!left || !right || left->depth != right->depth)
        return false;
    for (; left != right && left->caller; left = left->caller, right = right->caller)
        if (left->caller->name != right->caller->name || left->call_discriminator != right->call_discriminator ||
            ((left->call_line ^ right->call_line) & PROFILE_MAX_LINE))
            return false;
    return true;
}

static void place_instructions(const struct symbolize_job *job, struct executed_code *code)
{
    struct executed *instructions = code->instructions.items;
    size_t count = code->instructions.count;
    struct source_position position = {0};
    struct source_hint hint = {0};
    struct executed placed = {0};
    for (size_t i = 0; i < count; i++) {
        placed.address = instructions[i].address;
        if (placed.address >= position.end) {
            position = source_position_near(job->program, placed.address, &hint);
            placed.frame = map_insert(&code->frames, &position.frame);
            placed.location = line_location(job, position.line, position.discriminator);
            placed.copies = duplication_factor(position.discriminator, job->is_flow_sensitive);
        }
        instructions[i] = placed;
    }
    for (size_t i = count; i-- > 0;) {
        bool goes_on = i + 1 < count && inlined_alike(numbered_frame(code, instructions[i].frame),
                                                      numbered_frame(code, instructions[i + 1].frame));
        instructions[i].piece_last = goes_on ? instructions[i + 1].piece_last : (uint32_t)i;
    }
}

static struct executed_range number_range(const struct executed_code *code, struct address_pair range)
{
    const struct executed *instructions = code->instructions.items;
    PARTITION_POINT(first, code->instructions.count, instructions[first].address < range.from);
    PARTITION_POINT(end, code->instructions.count, instructions[end].address <= range.to);
    return first < end ? (struct executed_range){(uint32_t)first, (uint32_t)end - 1} : (struct executed_range){1, 0};
}

static struct executed_branch place_branch(const struct symbolize_job *job, struct executed_code *code,
                                           struct address_pair branch)
{
    struct source_position source = source_position_at(job->program, branch.from);
    return (struct executed_branch){callee_at(job->program, branch.to), map_insert(&code->frames, &source.frame),
                                    line_location(job, source.line, source.discriminator), source.discriminator};
}

struct executed_code executed_code_find(const struct symbolize_job *job)
{
    const pair_list *ranges = &job->totals[PAIR_RANGE];
    const pair_list *branches = &job->totals[PAIR_BRANCH];
    struct executed_code code = {.ranges = allocate(struct executed_range, ranges->count),
                                 .branches = allocate(struct executed_branch, branches->count)};
    struct span_cutter cutter = {0};
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].count)
            vector_push(&cutter.ranges, ranges->items[i]);
    const pair_list *spans = spans_cut(&cutter);
    for (size_t i = 0; i < spans->count; i++)
        list_span(job->program, spans->items[i].pair, &code);
    span_cutter_free(&cutter);
    const struct inline_frame *no_frame = NULL;
    map_insert(&code.frames, &no_frame);
    place_instructions(job, &code);
#pragma omp parallel for num_threads(job->threads)
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].count)
            code.ranges[i] = number_range(&code, ranges->items[i].pair);
    for (size_t i = 0; i < branches->count; i++)
        if (branches->items[i].count)
            code.branches[i] = place_branch(job, &code, branches->items[i].pair);
    return code;
}

void executed_code_free(struct executed_code *code)
{
    map_free(&code->frames);
    vector_free(&code->instructions);
    free(code->ranges);
    free(code->branches);
}

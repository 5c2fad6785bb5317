// The counts by context, for llvm-profgen's unsymbolized text. With probes a context is its call addresses, and with
// lines its call sites.
#include "stages/symbolize/context_walk.h"
#include "stages/symbolize/executed_code.h"

static struct text_block *add_block(text_blocks *blocks, struct buffer *context)
{
    vector_push(blocks, (struct text_block){.context = context ? text_copy(buffer_text(context)) : NULL});
    return &vector_last(blocks);
}

static void group_by_addresses(const struct symbolize_job *job, uint64_t base, text_blocks *blocks)
{
    struct stack_path path = {0};
    struct buffer text = {0};
    for (size_t stack = 0; stack < job->stack_limit; stack++) {
        if (!stack_has_samples(job, stack))
            continue;
        struct frames calls = stack_path_calls(&path, job, stack);
        text.count = 0;
        for (size_t i = 0; i < calls.count; i++) {
            buffer_put_text(&text, i ? " @ 0x" : "0x");
            buffer_put_hex(&text, calls.keys[i] - base);
        }
        text_block_add_stack(add_block(blocks, &text), job->chosen->counts, stack);
    }
    buffer_free(&text);
    stack_path_free(&path);
}

struct line_grouper {
    struct context_walk walk;
    struct executed_code code;
    MAP(uint32_t, size_t) block_of_frame; // Under the entered stack.
    struct buffer text;
    text_blocks *blocks;
};

static void spell_context(struct line_grouper *grouper, const struct inline_frame *frame)
{
    struct buffer *text = &grouper->text;
    struct frames context;
    text->count = 0;
    if (!line_context(&grouper->walk, frame, &context))
        return;
    for (size_t i = 0; i < context.count; i++) {
        struct call_site site = site_of(&grouper->walk, context.keys[i]);
        buffer_put(text, site.caller->text, site.caller->length);
        buffer_put_u8(text, ':');
        buffer_put_decimal(text, site.location.line);
        if (site.location.discriminator) {
            buffer_put_u8(text, '.');
            buffer_put_decimal(text, site.location.discriminator);
        }
        buffer_put_text(text, " @ ");
    }
    buffer_put(text, frame->name->text, frame->name->length);
}

static void add_entry(struct line_grouper *grouper, uint32_t frame, enum pair_kind kind, struct counted_pair entry)
{
    size_t known = grouper->block_of_frame.count;
    size_t *block = map_value(&grouper->block_of_frame, &frame);
    if (grouper->block_of_frame.count > known) {
        *block = grouper->blocks->count;
        spell_context(grouper, numbered_frame(&grouper->code, frame));
        add_block(grouper->blocks, &grouper->text);
    }
    vector_push(&grouper->blocks->items[*block].by_kind[kind], entry);
}

static void group_stack(struct line_grouper *grouper, const struct counts *counts, size_t stack)
{
    const struct executed_code *code = &grouper->code;
    context_walk_enter(&grouper->walk, stack);
    map_clear(&grouper->block_of_frame);
    for (size_t i = counts->ranges.first_tally[stack]; i < counts->ranges.first_tally[stack + 1]; i++) {
        struct tally tally = counts->ranges.tallies.items[i];
        struct executed_range piece;
        for (struct executed_range rest = code->ranges[tally.pair]; take_piece(code, &rest, &piece);) {
            const struct executed *first = &code->instructions.items[piece.first];
            add_entry(
                grouper, first->frame, PAIR_RANGE,
                (struct counted_pair){{first->address, code->instructions.items[piece.last].address}, tally.count});
        }
    }
    for (size_t i = counts->branches.first_tally[stack]; i < counts->branches.first_tally[stack + 1]; i++) {
        struct tally tally = counts->branches.tallies.items[i];
        add_entry(grouper, code->branches[tally.pair].frame, PAIR_BRANCH,
                  (struct counted_pair){counts->branches.pairs.items[tally.pair], tally.count});
    }
}

static void group_by_lines(const struct symbolize_job *job, text_blocks *blocks)
{
    program_finish_loading(job->program);
    struct line_grouper grouper = {.walk = {.job = job}, .code = executed_code_find(job), .blocks = blocks};
    for (size_t stack = 0; stack < job->stack_limit; stack++)
        if (stack_has_samples(job, stack))
            group_stack(&grouper, job->chosen->counts, stack);
    for (size_t i = 0; i < job->chosen->named_contexts->count; i++) {
        const struct text_block *named = &job->chosen->named_contexts->items[i];
        vector_push(blocks, (struct text_block){.context = text_copy(named->context)});
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            vector_append(&vector_last(blocks).by_kind[kind], named->by_kind[kind].items, named->by_kind[kind].count);
    }
    context_walk_free(&grouper.walk);
    executed_code_free(&grouper.code);
    map_free(&grouper.block_of_frame);
    buffer_free(&grouper.text);
}

static void group_as_one(const struct symbolize_job *job, text_blocks *blocks)
{
    struct text_block *block = add_block(blocks, NULL);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        for (size_t i = 0; i < job->totals[kind].count; i++)
            if (job->totals[kind].items[i].count)
                vector_push(&block->by_kind[kind], job->totals[kind].items[i]);
}

void group_by_context(struct program *program, const struct chosen_counts *chosen,
                      const struct symbolize_options *options, uint64_t base, text_blocks *blocks)
{
    struct symbolize_job job;
    job_start(&job, program, chosen, options, 1);
    if (!chosen->use.has_contexts)
        group_as_one(&job, blocks);
    else if (job.uses_probes)
        group_by_addresses(&job, base, blocks);
    else
        group_by_lines(&job, blocks);
    job_free(&job);
}

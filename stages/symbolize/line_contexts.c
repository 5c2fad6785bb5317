// Context-sensitive profiles by lines. A line's count is the largest of its instructions', which is known only once
// every stack has been added. Until then a record holds the pieces of code that ran as draft lines, after its others.
#include "formats/sample/reader.h"
#include "stages/symbolize/context_walk.h"
#include "stages/symbolize/executed_code.h"

#define DRAFT_MARK UINT32_C(0x80000000)

static void count_piece(struct arena *arena, struct record *record, struct executed_range piece, uint64_t count)
{
    add_count(record_line(arena, record, (struct location){DRAFT_MARK | piece.first, piece.last}), count);
}

// `caller` is null for a branch that has no context.
static void count_branch(struct profile *profile, struct record *caller, const struct executed_branch *branch,
                         uint64_t count)
{
    if (!branch->callee)
        return;
    struct location site = {0};
    if (caller && branch->frame != NO_FRAME) {
        add_count(record_target(&profile->arena, caller, branch->location, branch->callee), count);
        // llvm-profgen does not decode this one, and compilers have come to expect the records that result.
        site = (struct location){branch->location.line, branch->whole_discriminator};
    }
    struct record *callee = caller ? record_context(&profile->arena, caller, site, branch->callee)
                                   : profile_function(profile, branch->callee);
    callee->is_placeholder = false;
    add_count(&callee->head, count);
}

// The record of a frame of code under one stack.
struct frame_visit {
    struct record *record;
    size_t stack_plus_one;
};

struct line_work {
    struct executed_code code;
    uint64_t unplaced_bytes;
};

struct line_counter {
    struct context_walk *walk;
    struct line_work *work;
    struct frame_visit *visits;
    uint64_t unplaced_bytes;
};

static void *start(struct context_walk *walk, void *shared)
{
    struct line_work *work = shared;
    struct line_counter *counter = allocate(struct line_counter, 1);
    *counter = (struct line_counter){walk, work, allocate_zeroed(struct frame_visit, work->code.frames.count), 0};
    return counter;
}

static void finish(void *state)
{
    struct line_counter *counter = state;
#pragma omp critical(line_contexts)
    add_count(&counter->work->unplaced_bytes, counter->unplaced_bytes);
    free(counter->visits);
    free(counter);
}

// Null if the code has no context.
static struct record *record_of(struct line_counter *counter, uint32_t frame_number, size_t stack)
{
    struct frame_visit *visit = &counter->visits[frame_number];
    if (visit->stack_plus_one == stack + 1)
        return visit->record;
    *visit = (struct frame_visit){NULL, stack + 1};
    const struct inline_frame *frame = numbered_frame(&counter->work->code, frame_number);
    struct frames context;
    if (line_context(counter->walk, frame, &context)) {
        visit->record = context_record(counter->walk, context, frame->name);
        visit->record->is_placeholder = false;
        visit->record->attributes |= frame->caller ? ATTRIBUTE_WAS_INLINED : 0;
    }
    return visit->record;
}

// As coverage measures them: up to the first byte of the last instruction.
static uint64_t piece_bytes(const struct executed_code *code, struct executed_range piece)
{
    return code->instructions.items[piece.last].address - code->instructions.items[piece.first].address + 1;
}

static void visit(void *state, size_t stack)
{
    struct line_counter *counter = state;
    const struct executed_code *code = &counter->work->code;
    const struct counts *counts = counter->walk->job->chosen->counts;
    struct profile *profile = &counter->walk->profile;
    for (size_t i = counts->ranges.first_tally[stack]; i < counts->ranges.first_tally[stack + 1]; i++) {
        struct tally tally = counts->ranges.tallies.items[i];
        struct executed_range piece;
        for (struct executed_range rest = code->ranges[tally.pair]; take_piece(code, &rest, &piece);) {
            const struct executed *first = &code->instructions.items[piece.first];
            struct record *record = record_of(counter, first->frame, stack);
            if (record)
                count_piece(&profile->arena, record, piece, tally.count);
            else if (first->frame != NO_FRAME)
                add_count(&counter->unplaced_bytes, saturating_multiply(tally.count, piece_bytes(code, piece)));
        }
    }
    for (size_t i = counts->branches.first_tally[stack]; i < counts->branches.first_tally[stack + 1]; i++) {
        struct tally tally = counts->branches.tallies.items[i];
        const struct executed_branch *branch = &code->branches[tally.pair];
        count_branch(profile, record_of(counter, branch->frame, stack), branch, tally.count);
    }
}

// The text is spelled as in a profile, so the profile reader takes it apart. An empty one has no record.
static bool find_named_record(struct profile *profile, const char *context, struct record **record, struct error *error)
{
    *record = NULL;
    if (!*context)
        return true;
    struct buffer text = {0};
    buffer_format(&text, "[%s]:0:0\n", context);
    struct profile path = {.names = profile->names};
    struct warnings warnings = {0};
    bool is_valid = profile_parse(buffer_bytes(&text), &path,
                                  &(struct profile_reading){.threads = 1, .warnings = &warnings}, error);
    if (is_valid) {
        const struct record *step = path.functions.entries[0].value;
        *record = profile_function(profile, step->name);
        for (; step->contexts.count; step = step->contexts.items[0].record)
            *record = record_context(&profile->arena, *record, step->contexts.items[0].location,
                                     step->contexts.items[0].name);
        (*record)->is_placeholder = false;
    }
    warnings_free(&warnings);
    profile_free(&path);
    buffer_free(&text);
    return is_valid || fail(error, "the unsymbolized profile has a malformed context: [%s]", context);
}

static bool add_named_contexts(const struct symbolize_job *job, const struct executed_code *code,
                               struct profile *profile, struct error *error)
{
    size_t range = job->chosen->counts->ranges.pairs.count;
    size_t branch = job->chosen->counts->branches.pairs.count;
    for (size_t i = 0; i < job->chosen->named_contexts->count; i++) {
        const struct text_block *block = &job->chosen->named_contexts->items[i];
        struct record *record = NULL;
        if (!find_named_record(profile, block->context, &record, error))
            return false;
        for (size_t end = range + block->by_kind[PAIR_RANGE].count; range < end; range++) {
            uint64_t count = job->totals[PAIR_RANGE].items[range].count;
            if (record && count && code->ranges[range].first <= code->ranges[range].last)
                count_piece(&profile->arena, record, code->ranges[range], count);
        }
        for (size_t end = branch + block->by_kind[PAIR_BRANCH].count; branch < end; branch++)
            if (job->totals[PAIR_BRANCH].items[branch].count)
                count_branch(profile, record, &code->branches[branch], job->totals[PAIR_BRANCH].items[branch].count);
    }
    return true;
}

static void resolve_drafts(const struct executed_code *code, struct record *record, struct span_cutter *cutter,
                           struct arena *arena)
{
    line_list *lines = &record->lines;
    uint32_t end = lines->count;
    while (lines->count && (lines->items[lines->count - 1].location.line & DRAFT_MARK))
        lines->count--;
    for (const struct line_count *draft = lines->items + lines->count; draft < lines->items + end; draft++)
        vector_push(
            &cutter->ranges,
            (struct counted_pair){{draft->location.line & ~DRAFT_MARK, draft->location.discriminator}, draft->count});
    const pair_list *spans = spans_cut(cutter);
    uint64_t *line = NULL;
    struct location location = {0};
    for (const struct counted_pair *span = spans->items; span < spans->items + spans->count; span++) {
        for (size_t i = span->pair.from; i <= span->pair.to; i++) {
            const struct executed *instruction = &code->instructions.items[i];
            if (instruction->frame == NO_FRAME)
                continue;
            if (!line || location_order(location) != location_order(instruction->location)) {
                location = instruction->location;
                line = record_line(arena, record, location);
            }
            uint64_t count = saturating_multiply(span->count, instruction->copies);
            *line = MAX(*line, count);
            add_count(&record->total, span->count);
        }
    }
}

struct context {
    struct record *record, *caller;
    struct location site;
};

typedef VECTOR(struct context) context_list;

static void list_callees_first(struct context context, context_list *list)
{
    for (size_t i = 0; i < context.record->contexts.count; i++) {
        const struct callee *callee = &context.record->contexts.items[i];
        list_callees_first((struct context){callee->record, context.record, callee->location}, list);
    }
    vector_push(list, context);
}

// No branch enters inlined code, so its first line stands for the call.
static void infer_call(struct arena *arena, struct context context)
{
    const struct record *callee = context.record;
    if (!context.caller || callee->is_placeholder || callee->head)
        return;
    uint64_t calls = callee->lines.count ? record_estimate_head(callee, false) : 1;
    context.caller->is_placeholder = false;
    add_count(record_target(arena, context.caller, context.site, callee->name), calls);
    add_count(record_line(arena, context.caller, context.site), calls);
    add_count(&context.caller->total, calls);
}

static void finish_records(const struct symbolize_job *job, const struct executed_code *code, struct profile *profile)
{
    context_list contexts = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        list_callees_first((struct context){.record = profile->functions.entries[i].value}, &contexts);
#pragma omp parallel num_threads(job->threads)
    {
        struct span_cutter cutter = {0};
        struct arena arena = {0};
#pragma omp for schedule(dynamic, 256)
        for (size_t i = 0; i < contexts.count; i++)
            if (contexts.items[i].record->lines.count)
                resolve_drafts(code, contexts.items[i].record, &cutter, &arena);
        span_cutter_free(&cutter);
#pragma omp critical
        arena_adopt(&profile->arena, &arena);
    }
    for (size_t i = 0; i < contexts.count; i++) {
        infer_call(&profile->arena, contexts.items[i]);
        if (job->options->updates_totals)
            total_from_lines(contexts.items[i].record);
        raise_lines_to_targets(contexts.items[i].record);
    }
    vector_free(&contexts);
}

bool make_line_contexts(const struct symbolize_job *job, struct profile *profile, struct coverage *coverage,
                        struct error *error)
{
    struct line_work work = {.code = executed_code_find(job)};
    bool done = visit_stacks(job, &(struct stack_visitor){start, visit, finish, &work}, profile, error) &&
                add_named_contexts(job, &work.code, profile, error);
    if (done)
        finish_records(job, &work.code, profile);
    if (work.unplaced_bytes)
        coverage->unplaced = (double)work.unplaced_bytes / coverage->executed_bytes;
    executed_code_free(&work.code);
    return done;
}

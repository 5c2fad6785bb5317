// The records of a flat profile by lines. Threads take a function each.
#include "base/sort.h"
#include "stages/symbolize/job.h"

// The part of a span that lies in one function.
struct owned_span {
    struct counted_pair span;
    uint32_t owner; // The function's place in the profile's top level.
};

typedef VECTOR(struct owned_span) owned_spans;

static inline bool owner_before(const struct owned_span *left, const struct owned_span *right)
{
    return left->owner < right->owner;
}

DEFINE_SORT(sort_by_owner, struct owned_span, owner_before)

static const struct inline_frame *outermost(const struct inline_frame *frame)
{
    while (frame->caller)
        frame = frame->caller;
    return frame;
}

// Also makes the functions' records, so that threads can fill one each.
static void assign_spans(const struct symbolize_job *job, const pair_list *spans, struct profile *profile,
                         owned_spans *owned)
{
    uint64_t owner_end = 0;
    uint32_t owner = 0;
    for (size_t i = 0; i < spans->count; i++) {
        struct counted_pair rest = spans->items[i];
        while (rest.pair.from <= rest.pair.to) {
            if (rest.pair.from >= owner_end) {
                const struct instruction *first = code_at_or_after(job->program, rest.pair.from);
                if (!first || first->address > rest.pair.to)
                    break;
                const struct inline_frame *frame = source_position_at(job->program, first->address).frame;
                rest.pair.from = first->address + (frame == NULL);
                if (!frame)
                    continue;
                const struct name *name = outermost(frame)->name;
                profile_function(profile, name);
                owner = map_find(&profile->functions, &name);
                owner_end = function_range_at(job->program, first->address)->end;
            }
            uint64_t to = MIN(rest.pair.to, owner_end - 1);
            vector_push(owned, (struct owned_span){{{rest.pair.from, to}, rest.count}, owner});
            rest.pair.from = to + 1;
        }
    }
    sort_by_owner(owned->items, owned->count);
}

struct line_counter {
    const struct symbolize_job *job;
    struct arena arena;
    struct record *function;
    MAP(const struct inline_frame *, struct record *) inlinees;
    // Where the last instruction was.
    struct source_position position;
    struct source_hint hint;
    struct record *record;
    uint64_t *line;
    uint32_t copies;
};

static struct record *line_record(struct line_counter *counter, const struct inline_frame *frame)
{
    if (!frame->caller)
        return counter->function;
    uint32_t known = map_find(&counter->inlinees, &frame);
    if (known != MAP_ABSENT)
        return counter->inlinees.entries[known].value;
    struct location call = line_location(counter->job, frame->call_line, frame->call_discriminator);
    struct record *record = record_inlinee(&counter->arena, line_record(counter, frame->caller), call, frame->name);
    *map_value(&counter->inlinees, &frame) = record;
    return record;
}

static void move_to(struct line_counter *counter, uint64_t address)
{
    const struct symbolize_job *job = counter->job;
    struct source_position position = source_position_near(job->program, address, &counter->hint);
    if (position.frame) {
        if (position.frame != counter->position.frame)
            counter->record = line_record(counter, position.frame);
        counter->line =
            record_line(&counter->arena, counter->record, line_location(job, position.line, position.discriminator));
        counter->copies = duplication_factor(position.discriminator, job->is_flow_sensitive);
    }
    counter->position = position;
}

static void count_span(struct line_counter *counter, struct counted_pair span)
{
    bool is_by_address = counter->job->chosen->use.addresses;
    struct code_walk walk = code_walk_over(counter->job->program, span.pair.from, span.pair.to);
    for (const struct instruction *at; (at = code_walk_next(&walk));) {
        if (at->address >= counter->position.end)
            move_to(counter, at->address);
        if (!counter->position.frame)
            continue;
        uint64_t count = saturating_multiply(span.count, counter->copies);
        *counter->line = MAX(*counter->line, count);
        // A branch record stands for every byte that ran, an address for itself.
        add_count(&counter->record->total, is_by_address ? count : saturating_multiply(span.count, at->size));
    }
}

static void count_lines(const struct symbolize_job *job, const pair_list *spans, struct profile *profile)
{
    owned_spans owned = {0};
    assign_spans(job, spans, profile, &owned);
#pragma omp parallel num_threads(job->threads)
    {
        struct line_counter counter = {.job = job};
#pragma omp for schedule(dynamic)
        for (size_t owner = 0; owner < profile->functions.count; owner++) {
            counter.function = profile->functions.entries[owner].value;
            counter.position = (struct source_position){0};
            PARTITION_POINT(first, owned.count, owned.items[first].owner < owner);
            for (size_t i = first; i < owned.count && owned.items[i].owner == owner; i++)
                count_span(&counter, owned.items[i].span);
        }
        map_free(&counter.inlinees);
#pragma omp critical
        arena_adopt(&profile->arena, &counter.arena);
    }
    vector_free(&owned);
}

static void count_calls_by_line(const struct symbolize_job *job, struct profile *profile)
{
    struct line_counter counter = {.job = job};
    for (size_t i = 0; i < job->totals[PAIR_BRANCH].count; i++) {
        struct counted_pair branch = job->totals[PAIR_BRANCH].items[i];
        const struct name *callee = branch.count ? callee_at(job->program, branch.pair.to) : NULL;
        if (!callee)
            continue;
        add_count(&profile_function(profile, callee)->head, branch.count);
        struct source_position call = source_position_near(job->program, branch.pair.from, &counter.hint);
        if (!call.frame)
            continue;
        counter.function = profile_function(profile, outermost(call.frame)->name);
        add_count(record_target(&counter.arena, line_record(&counter, call.frame),
                                line_location(job, call.line, call.discriminator), callee),
                  branch.count);
    }
    map_free(&counter.inlinees);
    arena_adopt(&profile->arena, &counter.arena);
}

void count_flat_lines(const struct symbolize_job *job, const pair_list *spans, struct profile *profile)
{
    count_lines(job, spans, profile);
    count_calls_by_line(job, profile);
}

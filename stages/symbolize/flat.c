// Profiles without calling contexts: a record for each function, with those of its inlinees inside.
#include "stages/symbolize/job.h"

// The compiler takes a zero as cold and a missing line as unknown, so functions that ran are listed whole.
static const pair_list *find_spans(const struct symbolize_job *job, struct span_cutter *cutter)
{
    MAP(const struct function *, bool) listed = {0};
    const struct function_range *range = NULL;
    for (size_t i = 0; i < job->totals[PAIR_RANGE].count; i++) {
        struct counted_pair total = job->totals[PAIR_RANGE].items[i];
        if (!total.count)
            continue;
        vector_push(&cutter->ranges, total);
        if (range && total.pair.from >= range->start && total.pair.from < range->end)
            continue;
        range = function_range_at(job->program, total.pair.from);
        // An address without a sample may well have run.
        if (range && !job->chosen->use.addresses)
            map_insert(&listed, &range->function);
    }
    if (job->options->fills_all_functions) {
        size_t count = 0;
        const struct function *const *all = program_all_functions(job->program, &count);
        for (size_t i = 0; i < count; i++)
            map_insert(&listed, &all[i]);
    }
    for (size_t i = 0; i < listed.count; i++) {
        const struct function *function = listed.entries[i].key;
        for (size_t j = 0; j < function->range_count; j++)
            vector_push(&cutter->ranges,
                        (struct counted_pair){{function->ranges[j]->start, function->ranges[j]->end - 1}, 0});
    }
    map_free(&listed);
    return spans_cut(cutter);
}

static void add_inlinee_totals(struct record *record)
{
    for (size_t i = 0; i < record->inlinees.count; i++) {
        add_inlinee_totals(record->inlinees.items[i].record);
        add_count(&record->total, record->inlinees.items[i].record->total);
    }
}

void make_flat_profile(const struct symbolize_job *job, struct profile *profile)
{
    struct span_cutter cutter = {0};
    const pair_list *spans = find_spans(job, &cutter);
    (job->probes ? count_flat_probes : count_flat_lines)(job, spans, profile);
    span_cutter_free(&cutter);
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct record *function = profile->functions.entries[i].value;
        raise_lines_to_targets(function);
        if (job->options->updates_totals)
            total_from_lines(function);
        else
            add_inlinee_totals(function);
    }
}

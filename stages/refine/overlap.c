#include "stages/refine/overlap.h"

#include <math.h>

#include "stages/refine/flattening.h"
#include "stages/refine/merging.h"

// Below the last digit that is printed, and above what rounding adds up to.
static const double NEGLIGIBLE = 0.000005;

// Smaller profiles are compared before a second thread would have started.
enum { PARALLEL_NODES = 256 };

struct comparison {
    uint64_t base_hot, test_hot;
    struct sample_overlap *samples;
};

static void add_line_statistics(struct line_statistics *statistics, const struct record *record, uint64_t hot)
{
    for (size_t i = 0; i < record->lines.count; i++) {
        uint64_t count = record->lines.items[i].count;
        add_count(&statistics->sum, count);
        statistics->max = MAX(statistics->max, count);
        statistics->hot_count += count >= hot;
    }
    for (size_t i = 0; i < record->inlinees.count; i++)
        add_line_statistics(statistics, record->inlinees.items[i].record, hot);
}

struct line_statistics line_statistics_of(const struct record *record, uint64_t hot)
{
    struct line_statistics statistics = {0};
    add_line_statistics(&statistics, record, hot);
    return statistics;
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

// Takes in a line, or an inlinee that stands for `hot_lines` of them. Returns how far its two shares lie apart.
static double compare_counts(const struct comparison *comparison, uint64_t base, uint64_t test, uint64_t hot_lines)
{
    struct sample_overlap *samples = comparison->samples;
    add_count(&samples->lesser, MIN(base, test));
    add_count(&samples->greater, MAX(base, test));
    samples->hot_lines.base += base >= comparison->base_hot ? hot_lines : 0;
    samples->hot_lines.test += test >= comparison->test_hot ? hot_lines : 0;
    samples->hot_lines.both += base >= comparison->base_hot && test >= comparison->test_hot ? hot_lines : 0;
    return fabs(share(base, samples->base) - share(test, samples->test));
}

// For a record that only one side has; the other is null.
static double compare_lone_record(const struct comparison *comparison, const struct record *base,
                                  const struct record *test)
{
    struct line_statistics lines =
        base ? line_statistics_of(base, comparison->base_hot) : line_statistics_of(test, comparison->test_hot);
    add_count(base ? &comparison->samples->only_base : &comparison->samples->only_test, lines.sum);
    return compare_counts(comparison, base ? lines.sum : 0, base ? 0 : lines.sum, lines.hot_count);
}

static double compare_lines(const struct comparison *comparison, const line_list *base, const line_list *test)
{
    double distance = 0;
    for (size_t i = 0, j = 0; i < base->count || j < test->count;) {
        int order = (i == base->count) - (j == test->count);
        if (!order)
            order = compare_numbers(location_order(base->items[i].location), location_order(test->items[j].location));
        uint64_t base_count = order <= 0 ? base->items[i++].count : 0;
        uint64_t test_count = order >= 0 ? test->items[j++].count : 0;
        if (order) {
            add_count(&comparison->samples->only_base, base_count);
            add_count(&comparison->samples->only_test, test_count);
        }
        distance += compare_counts(comparison, base_count, test_count, 1);
    }
    return distance;
}

// From 0, if the counts are spread alike, to 2.
static double compare_records(const struct comparison *comparison, const struct record *base, const struct record *test)
{
    double distance = compare_lines(comparison, &base->lines, &test->lines);
    const struct callee *left = base->inlinees.items;
    const struct callee *right = test->inlinees.items;
    for (size_t i = 0, j = 0; i < base->inlinees.count || j < test->inlinees.count;) {
        int order = (i == base->inlinees.count) - (j == test->inlinees.count);
        if (!order)
            order = compare_places(left[i].location, left[i].name, right[j].location, right[j].name);
        if (order < 0)
            distance += compare_lone_record(comparison, left[i++].record, NULL);
        else if (order > 0)
            distance += compare_lone_record(comparison, NULL, right[j++].record);
        else
            distance += compare_records(comparison, left[i++].record, right[j++].record);
    }
    return distance;
}

// For each node of the listing, the record of the same function or context in `other`, or null.
static const struct record **find_partners(const struct listing *listing, const struct profile *other)
{
    const struct record **partners = allocate_zeroed(const struct record *, listing->nodes.count);
    for (size_t i = 0; i < listing->nodes.count; i++) {
        const struct listed_node *node = &listing->nodes.items[i];
        if (node->caller == NO_CALLER) {
            partners[i] = profile_find(other, node->name);
        } else if (partners[node->caller]) {
            const struct callee *callee = callee_find(&partners[node->caller]->contexts, node->call_site, node->name);
            partners[i] = callee ? callee->record : NULL;
        }
    }
    return partners;
}

// `base` may be null. The similarity is not yet lowered for a change in the function's weight.
static void compare_functions(struct comparison comparison, const struct record *base, const struct record *test,
                              struct function_overlap *function)
{
    comparison.samples = &function->samples;
    struct line_statistics test_lines = line_statistics_of(test, comparison.test_hot);
    function->samples.test = test_lines.sum;
    function->test_max = test_lines.max;
    if (!base || base->is_placeholder) {
        compare_lone_record(&comparison, NULL, test);
        return;
    }
    struct line_statistics base_lines = line_statistics_of(base, comparison.base_hot);
    function->samples.base = base_lines.sum;
    function->is_in_base = true;
    function->is_hot_in_base = base_lines.max >= comparison.base_hot;
    double similarity = 1 - compare_records(&comparison, base, test) / 2;
    function->samples.similarity = fabs(similarity) < NEGLIGIBLE ? 0 : similarity;
}

static void tally(struct shared_tally *counted, bool in_base, bool in_test)
{
    counted->base += in_base;
    counted->test += in_test;
    counted->both += in_base && in_test;
}

static void add_samples(struct sample_overlap *sum, const struct sample_overlap *part)
{
    add_count(&sum->base, part->base);
    add_count(&sum->test, part->test);
    add_count(&sum->only_base, part->only_base);
    add_count(&sum->only_test, part->only_test);
    add_count(&sum->lesser, part->lesser);
    add_count(&sum->greater, part->greater);
    sum->hot_lines.base += part->hot_lines.base;
    sum->hot_lines.test += part->hot_lines.test;
    sum->hot_lines.both += part->hot_lines.both;
}

static void add_lone_base_functions(struct profile_overlap *overlap, struct overlap_side base, struct overlap_side test)
{
    const struct record **partners = find_partners(base.listing, test.listing->profile);
    struct comparison comparison = {base.hot, test.hot, &overlap->samples};
    for (size_t i = 0; i < base.listing->nodes.count; i++) {
        const struct record *record = base.listing->nodes.items[i].record;
        if (record->is_placeholder || (partners[i] && !partners[i]->is_placeholder))
            continue;
        struct line_statistics lines = line_statistics_of(record, base.hot);
        add_count(&overlap->samples.base, lines.sum);
        compare_lone_record(&comparison, record, NULL);
        tally(&overlap->functions, true, false);
        tally(&overlap->hot_functions, lines.max >= base.hot, false);
    }
    free((void *)partners);
}

// A function counts by its mean weight in the two profiles, and is the less similar the more these differ.
static void weigh_similarities(struct profile_overlap *overlap, size_t count)
{
    double similarity = 0;
    for (size_t i = 0; i < count; i++) {
        struct sample_overlap *function = &overlap->by_test_node[i].samples;
        double base_weight = share(function->base, overlap->samples.base);
        double test_weight = share(function->test, overlap->samples.test);
        function->similarity *= 1 - fabs(base_weight - test_weight);
        similarity += function->similarity * (base_weight + test_weight) / 2;
    }
    overlap->samples.similarity = fabs(similarity - 1) < NEGLIGIBLE ? 1 : similarity;
}

struct profile_overlap profiles_overlap(struct overlap_side base, struct overlap_side test, int threads)
{
    const struct listed_node *nodes = test.listing->nodes.items;
    size_t count = test.listing->nodes.count;
    struct profile_overlap overlap = {.by_test_node = allocate_zeroed(struct function_overlap, count)};
    const struct record **partners = find_partners(test.listing, base.listing->profile);
    struct comparison comparison = {.base_hot = base.hot, .test_hot = test.hot};
    bool is_parallel = count + base.listing->nodes.count > PARALLEL_NODES;
#pragma omp parallel num_threads(threads) if (is_parallel)
    {
#pragma omp single nowait
        add_lone_base_functions(&overlap, base, test);
#pragma omp for schedule(dynamic, 32)
        for (size_t i = 0; i < count; i++)
            if (!nodes[i].record->is_placeholder)
                compare_functions(comparison, partners[i], nodes[i].record, &overlap.by_test_node[i]);
    }
    free((void *)partners);
    for (size_t i = 0; i < test.listing->hottest.count; i++) {
        const struct function_overlap *function = &overlap.by_test_node[test.listing->hottest.items[i].node];
        add_samples(&overlap.samples, &function->samples);
        tally(&overlap.functions, function->is_in_base, true);
        tally(&overlap.hot_functions, function->is_hot_in_base, function->test_max >= test.hot);
    }
    weigh_similarities(&overlap, count);
    return overlap;
}

double profile_flat_overlap(const struct profile *base, const struct profile *test, int threads)
{
    if (base->traits.has_probes != test->traits.has_probes)
        return 0;
    struct profile flat[] = {profile_flattened(base), profile_flattened(test)};
    struct listing listings[COUNT_OF(flat)];
    for (size_t i = 0; i < COUNT_OF(flat); i++) {
        if (base->traits.has_hashed_names || test->traits.has_hashed_names)
            profile_hash_names(&flat[i]);
        listings[i] = listing_create(&flat[i], threads);
    }
    struct profile_overlap overlap = profiles_overlap((struct overlap_side){.listing = &listings[0]},
                                                      (struct overlap_side){.listing = &listings[1]}, threads);
    free(overlap.by_test_node);
    for (size_t i = 0; i < COUNT_OF(flat); i++) {
        listing_free(&listings[i]);
        profile_free(&flat[i]);
    }
    return overlap.samples.similarity;
}

#include "formats/sample/summary.h"

#include "base/sort.h"

static const uint32_t cutoffs[SUMMARY_CUTOFF_COUNT] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                                       800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

enum { SMALL_COUNTS = 1024, GROUP_COUNT = 256, FUNCTIONS_PER_TURN = 16, RECORDS_AHEAD = 8 };

// A line of a function or of one of its inlinees, whichever context it is in.
struct place {
    uint64_t owner;
    struct location location;
};

struct inlinee_place {
    struct place place;
    const struct name *name;
};

struct census {
    uint64_t small_frequencies[SMALL_COUNTS]; // Most counts are small, and need no hashing.
    MAP(uint64_t, uint64_t) frequencies;
    uint64_t max_head, function_number;
};

// The contexts of functions, added up. Functions and inlinees are numbered by their entry in `heads`.
struct merged_contexts {
    MAP(struct inlinee_place, uint64_t) heads;
    MAP(struct place, uint64_t) lines;
};

static bool is_larger(const struct frequency *left, const struct frequency *right)
{
    return left->count > right->count;
}

DEFINE_SORT(sort_frequencies, struct frequency, is_larger)

static inline void count_line(struct census *census, uint64_t count)
{
    ++*(count < SMALL_COUNTS ? &census->small_frequencies[count] : map_value(&census->frequencies, &count));
}

static void count_lines(struct census *census, const struct record *record)
{
    for (size_t i = 0; i < record->inlinees.count; i++) {
        __builtin_prefetch(record->inlinees.items[i].record->lines.items);
        __builtin_prefetch(record->inlinees.items[i].record->inlinees.items);
    }
    for (size_t i = 0; i < record->lines.count; i++)
        count_line(census, record->lines.items[i].count);
    for (size_t i = 0; i < record->inlinees.count; i++)
        if (!(record->inlinees.items[i].record->attributes & ATTRIBUTE_ALSO_IN_BASE))
            count_lines(census, record->inlinees.items[i].record);
}

static void count_function(struct census *census, uint64_t head)
{
    census->function_number++;
    census->max_head = MAX(census->max_head, head);
}

static void count_contexts(struct census *census, const struct record *record)
{
    if (!record->is_placeholder) {
        count_function(census, record->head);
        count_lines(census, record);
    }
    for (size_t i = 0; i < record->contexts.count; i++)
        count_contexts(census, record->contexts.items[i].record);
}

#define NO_OWNER UINT64_MAX

static void merge_record(struct merged_contexts *merged, struct place place, const struct record *record)
{
    struct inlinee_place key = {place, record->name};
    uint32_t owner = map_insert(&merged->heads, &key);
    add_count(&merged->heads.entries[owner].value, record->head);
    for (size_t i = 0; i < record->lines.count; i++) {
        struct place line = {owner, record->lines.items[i].location};
        add_count(map_value(&merged->lines, &line), record->lines.items[i].count);
    }
    for (size_t i = 0; i < record->inlinees.count; i++)
        merge_record(merged, (struct place){owner, record->inlinees.items[i].location},
                     record->inlinees.items[i].record);
}

// All contexts of a function are in one group.
typedef VECTOR(const struct record *) group;

static void group_contexts(group *groups, const struct record *record)
{
    for (size_t i = 0; i < record->contexts.count; i++)
        record_prefetch(record->contexts.items[i].record);
    if (!record->is_placeholder)
        vector_push(&groups[record->name->id % GROUP_COUNT], record);
    for (size_t i = 0; i < record->contexts.count; i++)
        group_contexts(groups, record->contexts.items[i].record);
}

// Frees the group.
static void count_merged(struct census *census, group *records)
{
    struct merged_contexts merged = {0};
    for (size_t i = 0; i < records->count; i++) {
        record_prefetch(records->items[MIN(i + RECORDS_AHEAD, records->count - 1)]);
        __builtin_prefetch(records->items[MIN(i + RECORDS_AHEAD / 2, records->count - 1)]->lines.items);
        merge_record(&merged, (struct place){.owner = NO_OWNER}, records->items[i]);
    }
    for (size_t i = 0; i < merged.heads.count; i++)
        if (merged.heads.entries[i].key.place.owner == NO_OWNER)
            count_function(census, merged.heads.entries[i].value);
    for (size_t i = 0; i < merged.lines.count; i++)
        count_line(census, merged.lines.entries[i].value);
    map_free(&merged.heads);
    map_free(&merged.lines);
    vector_free(records);
}

// Leaves every frequency in the map.
static void absorb_census(struct census *census, struct census *part)
{
    census->function_number += part->function_number;
    census->max_head = MAX(census->max_head, part->max_head);
    if (part->frequencies.count > census->frequencies.count) {
        struct map_core smaller = census->frequencies.core;
        census->frequencies.core = part->frequencies.core;
        part->frequencies.core = smaller;
    }
    for (size_t i = 0; i < part->frequencies.count; i++)
        *map_value(&census->frequencies, &part->frequencies.entries[i].key) += part->frequencies.entries[i].value;
    for (uint64_t count = 0; count < SMALL_COUNTS; count++)
        if (part->small_frequencies[count])
            *map_value(&census->frequencies, &count) += part->small_frequencies[count];
    map_free(&part->frequencies);
}

static void take_census(struct census *census, const struct profile *profile, bool merges, int threads)
{
    group groups[GROUP_COUNT] = {0};
    for (size_t i = 0; merges && i < profile->functions.count; i++)
        group_contexts(groups, profile->functions.entries[i].value);
#pragma omp parallel num_threads(threads)
    {
        struct census own = {0};
        if (merges) {
#pragma omp for schedule(dynamic) nowait
            for (size_t i = 0; i < GROUP_COUNT; i++)
                count_merged(&own, &groups[i]);
        } else {
#pragma omp for schedule(dynamic, FUNCTIONS_PER_TURN) nowait
            for (size_t i = 0; i < profile->functions.count; i++)
                count_contexts(&own, profile->functions.entries[i].value);
        }
#pragma omp critical(summary)
        absorb_census(census, &own);
    }
}

struct distribution distribution_compute(const struct profile *profile, bool merge_contexts, int threads)
{
    struct census census = {0};
    take_census(&census, profile, merge_contexts && profile->traits.has_contexts, threads);
    struct distribution counts = {.summary = {.max_head = census.max_head, .function_number = census.function_number}};
    for (size_t i = 0; i < census.frequencies.count; i++) {
        struct frequency frequency = {census.frequencies.entries[i].key, census.frequencies.entries[i].value};
        vector_push(&counts.frequencies, frequency);
        add_count(&counts.summary.total, saturating_multiply(frequency.count, frequency.number));
        counts.summary.max_count = MAX(counts.summary.max_count, frequency.count);
        counts.summary.count_number += frequency.number;
    }
    sort_frequencies(counts.frequencies.items, counts.frequencies.count);
    map_free(&census.frequencies);
    return counts;
}

struct summary_entry distribution_reach(struct distribution *counts, uint32_t cutoff, uint32_t scale)
{
    uint64_t wanted = (uint64_t)((__uint128_t)counts->summary.total * cutoff / scale);
    counts->reached.cutoff = cutoff;
    for (; counts->sum < wanted && counts->taken < counts->frequencies.count; counts->taken++) {
        struct frequency frequency = counts->frequencies.items[counts->taken];
        counts->reached.min_count = frequency.count;
        counts->reached.count_number += frequency.number;
        add_count(&counts->sum, saturating_multiply(frequency.count, frequency.number));
    }
    return counts->reached;
}

void distribution_free(struct distribution *counts)
{
    vector_free(&counts->frequencies);
}

struct summary summary_compute(const struct profile *profile, bool merge_contexts, int threads)
{
    struct distribution counts = distribution_compute(profile, merge_contexts, threads);
    for (size_t i = 0; i < SUMMARY_CUTOFF_COUNT; i++)
        counts.summary.entries[i] = distribution_reach(&counts, cutoffs[i], SUMMARY_SCALE);
    distribution_free(&counts);
    return counts.summary;
}

uint64_t summary_count_at(const struct summary *summary, uint64_t cutoff)
{
    PARTITION_POINT(at, SUMMARY_CUTOFF_COUNT - 1, summary->entries[at].cutoff < cutoff);
    return summary->entries[at].min_count;
}

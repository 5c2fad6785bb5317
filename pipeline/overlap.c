// `profmill overlap`: how alike two profiles are.
#include "stages/refine/overlap.h"

#include <inttypes.h>

#include "base/output_file.h"
#include "base/sort.h"
#include "pipeline/commands.h"
#include "pipeline/steps/viewing.h"
#include "stages/refine/flattening.h"
#include "stages/refine/merging.h"

enum { BASE, TEST, SIDES };

struct overlap_request {
    text_list paths;
    const char *output_path;
    bool flattens;
    const char *function;
    uint64_t value_cutoff, similarity_cutoff;
};

struct detail_row {
    const struct sample_overlap *samples;
    const struct listed_node *node;
};

static const struct {
    const char *title;
    size_t end;
} detail_columns[] = {
    {"Base weight", 15}, {"Test weight", 30}, {"Similarity", 43},   {"Overlap", 53},
    {"Base unique", 67}, {"Test unique", 81}, {"Base samples", 96}, {"Test samples", 111},
};

static void declare(struct option_set *set, void *settings)
{
    struct overlap_request *request = settings;
    request->output_path = "-";
    request->value_cutoff = UINT64_MAX;
    option_arguments(set, &request->paths);
    option_text(set, "output|o", "FILE", &request->output_path, "where to write (default: standard output)");
    option_flag(set, "flatten", &request->flattens, "add inlinees and contexts to their functions first");
    option_ignored(set, "sample", false);
    set->group = "Functions to list";
    option_text(set, "function", "TEXT", &request->function, "those in both profiles whose name or context has TEXT");
    option_number(set, "value-cutoff", "N", &request->value_cutoff, "those with a count of N or more in TEST");
    option_number(set, "similarity-cutoff", "MILLIONTHS", &request->similarity_cutoff,
                  "those in both profiles that are less similar than this");
}

// `things` is what the lines below the heading call them.
static void put_tally(struct buffer *text, const char *heading, const char *things, struct shared_tally tally)
{
    buffer_format(text,
                  "  %s overlap: %.3f%%\n"
                  "    overlap %s: %" PRIu64 "\n"
                  "    %s unique in base profile: %" PRIu64 "\n"
                  "    %s unique in test profile: %" PRIu64 "\n",
                  heading, percent_of(tally.both, tally.base + tally.test - tally.both), things, tally.both, things,
                  tally.base - tally.both, things, tally.test - tally.both);
}

static void put_program_level(struct buffer *text, const text_list *paths, const struct profile_overlap *overlap)
{
    const struct sample_overlap *samples = &overlap->samples;
    buffer_format(text,
                  "Profile overlap information for base_profile: %s and test_profile: %s\n"
                  "Program level:\n"
                  "  Whole program profile similarity: %.3f%%\n"
                  "  Whole program sample overlap: %.3f%%\n"
                  "    percentage of samples unique in base profile: %.3f%%\n"
                  "    percentage of samples unique in test profile: %.3f%%\n"
                  "    total samples in base profile: %" PRIu64 "\n"
                  "    total samples in test profile: %" PRIu64 "\n",
                  paths->items[BASE], paths->items[TEST], samples->similarity * 100,
                  percent_of(samples->lesser, samples->greater), percent_of(samples->only_base, samples->base),
                  percent_of(samples->only_test, samples->test), samples->base, samples->test);
    put_tally(text, "Function", "functions", overlap->functions);
    put_tally(text, "Hot-function", "hot functions", overlap->hot_functions);
    put_tally(text, "Hot-block", "hot blocks", samples->hot_lines);
}

static bool name_has(struct text_writer *writer, const struct listed_node *node, const char *part,
                     struct buffer *spelling)
{
    spelling->count = 0;
    text_put_context(writer, node, spelling);
    return strstr(buffer_text(spelling), part) ||
           (node->name->is_hash && node->name->guid == name_guid(part, strlen(part)));
}

static bool is_heavier_in_base(const struct detail_row *left, const struct detail_row *right)
{
    return left->samples->base > right->samples->base;
}

DEFINE_SORT(sort_rows, struct detail_row, is_heavier_in_base)

static void put_row(struct buffer *text, const struct sample_overlap *function, const struct sample_overlap *all)
{
    const double percents[] = {
        percent_of(function->base, all->base),
        percent_of(function->test, all->test),
        function->similarity * 100,
        percent_of(function->lesser, function->greater),
        percent_of(function->only_base, function->base),
        percent_of(function->only_test, function->test),
    };
    for (size_t i = 0; i < COUNT_OF(detail_columns); i++) {
        if (i < COUNT_OF(percents))
            buffer_format(text, "%.2f%%", percents[i]);
        else
            buffer_put_decimal(text, i == COUNT_OF(percents) ? function->base : function->test);
        put_column(text, detail_columns[i].end);
    }
}

static void put_details(struct buffer *text, const struct overlap_request *request, const struct listing *test,
                        const struct profile_overlap *overlap)
{
    struct text_writer writer = text_writer_create(test);
    struct buffer spelling = {0};
    VECTOR(struct detail_row) rows = {0};
    double least_similarity = (double)request->similarity_cutoff / SUMMARY_SCALE;
    bool has_filter = request->function && *request->function;
    for (size_t i = 0; i < test->nodes.count; i++) {
        const struct function_overlap *function = &overlap->by_test_node[i];
        const struct listed_node *node = &test->nodes.items[i];
        if ((function->test_max >= request->value_cutoff && !node->record->is_placeholder) ||
            (function->is_in_base && (function->samples.similarity < least_similarity ||
                                      (has_filter && name_has(&writer, node, request->function, &spelling)))))
            vector_push(&rows, (struct detail_row){&function->samples, node});
    }
    sort_rows(rows.items, rows.count);
    if (rows.count) {
        buffer_put_text(text, "Function-level details:\n");
        for (size_t i = 0; i < COUNT_OF(detail_columns); i++) {
            buffer_put_text(text, detail_columns[i].title);
            put_column(text, detail_columns[i].end);
        }
        buffer_put_text(text, "Function name\n");
    }
    for (size_t i = 0; i < rows.count; i++) {
        put_row(text, rows.items[i].samples, &overlap->samples);
        text_put_context(&writer, rows.items[i].node, text);
        buffer_put_u8(text, '\n');
    }
    vector_free(&rows);
    buffer_free(&spelling);
    text_writer_free(&writer);
}

static void describe(struct buffer *text, const struct overlap_request *request, struct viewed_profile *sides,
                     int threads)
{
    bool has_hashes = sides[BASE].profile.traits.has_hashed_names || sides[TEST].profile.traits.has_hashed_names;
    struct listing listings[SIDES];
    struct overlap_side compared[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        if (has_hashes)
            profile_hash_names(&sides[i].profile);
        listings[i] = listing_create(&sides[i].profile, threads);
        compared[i] =
            (struct overlap_side){&listings[i], summary_count_at(viewed_profile_summary(&sides[i]), HOT_CUTOFF)};
    }
    struct profile_overlap overlap = profiles_overlap(compared[BASE], compared[TEST], threads);
    for (size_t i = 0; i < SIDES; i++)
        if (!(i == BASE ? overlap.samples.base : overlap.samples.test))
            buffer_format(text, "Sum of sample counts for profile %s is 0.\n", request->paths.items[i]);
    if (!text->count) {
        put_program_level(text, &request->paths, &overlap);
        put_details(text, request, &listings[TEST], &overlap);
    }
    free(overlap.by_test_node);
    listing_free(&listings[BASE]);
    listing_free(&listings[TEST]);
}

static bool read_side(struct run *run, const char *path, bool flattens, struct viewed_profile *side)
{
    struct profile_file file = {0};
    bool is_read = profile_file_load(path, &file, &run->error) && viewed_profile_parse(run, &file, side);
    profile_file_free(&file);
    if (is_read && flattens) {
        profile_flatten(&side->profile);
        side->reading.has_summary = false;
    }
    return is_read;
}

static bool check_comparable(const text_list *paths, const struct viewed_profile *sides, struct error *error)
{
    const struct profile_traits *base = &sides[BASE].profile.traits;
    const struct profile_traits *test = &sides[TEST].profile.traits;
    if (!sides[BASE].profile.functions.count || !sides[TEST].profile.functions.count)
        return true;
    if (base->has_probes != test->has_probes)
        return fail(error, "cannot compare %s, which counts pseudo probes, with %s, which counts lines",
                    paths->items[base->has_probes ? BASE : TEST], paths->items[base->has_probes ? TEST : BASE]);
    if (base->has_contexts != test->has_contexts)
        return fail(error, "cannot compare %s, which has contexts, with %s, which has none, unless with --flatten",
                    paths->items[base->has_contexts ? BASE : TEST], paths->items[base->has_contexts ? TEST : BASE]);
    return true;
}

static enum exit_status execute(struct run *run, void *settings)
{
    const struct overlap_request *request = settings;
    if (request->paths.count != SIDES)
        return usage_error(run, "give two profiles, the base and the test");
    struct viewed_profile sides[SIDES] = {0};
    struct buffer text = {0};
    bool succeeded = check_view_output(request->output_path, &request->paths, &run->error) &&
                     read_side(run, request->paths.items[BASE], request->flattens, &sides[BASE]) &&
                     read_side(run, request->paths.items[TEST], request->flattens, &sides[TEST]) &&
                     check_comparable(&request->paths, sides, &run->error);
    run_end_stage(run, "read");
    if (succeeded) {
        describe(&text, request, sides, run->threads);
        succeeded = output_file_write(request->output_path, (struct bytes[]){buffer_bytes(&text)}, 1, &run->error);
        run_end_stage(run, "compare");
    }
    buffer_free(&text);
    profile_free(&sides[BASE].profile);
    profile_free(&sides[TEST].profile);
    return status_of(succeeded);
}

const struct command overlap_command = {
    .name = "overlap",
    .summary = "Measure how alike two profiles are",
    .usage = "  profmill overlap last-week.prof this-week.prof\n\n"
             "Usage: profmill overlap [OPTION...] BASE TEST",
    .request_size = sizeof(struct overlap_request),
    .declare = declare,
    .execute = execute,
};

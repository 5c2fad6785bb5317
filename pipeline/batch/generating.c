#include "pipeline/batch/generating.h"

#include "base/clock.h"
#include "formats/counts/counts_file.h"
#include "pipeline/batch/gates.h"
#include "pipeline/cli/json.h"
#include "pipeline/cli/progress.h"
#include "pipeline/steps/reporting.h"

// How much longer a byte of counts takes than a byte of the binary.
enum { COST_OF_COUNTS = 8 };

static const char *const status_names[] = {
    [BINARY_NO_SAMPLES] = "no_samples",
    [BINARY_FAILED] = "failed",
    [BINARY_REJECTED] = "rejected",
    [BINARY_PUBLISHED] = "published",
};

char *profile_name(const struct binary *binary)
{
    return text_format("%s.prof", binary->label);
}

static json_t *start_report(const struct binary *binary)
{
    return json_pack("{so so ss sn sn s[]}", "name", json_text(basename(binary->path)), "path", json_text(binary->path),
                     "build_id", binary->build_id, "status", "samples", "gates");
}

static void conclude(struct binary_outcome *outcome, const struct binary *binary, const struct sample_account *account,
                     const struct error *error)
{
    json_object_set_new(outcome->report, "status", json_string(status_names[outcome->status]));
    json_object_set_new(outcome->report, "samples", account_json(account, &outcome->use));
    char *name = profile_name(binary);
    if (outcome->status == BINARY_PUBLISHED)
        json_object_set_new(outcome->report, "profile", json_text(name));
    else
        json_object_set_new(outcome->report, "error", json_text(error->message));
    free(name);
}

struct binary_outcome failed_outcome(const struct binary *binary, const struct error *error)
{
    struct binary_outcome outcome = {.status = BINARY_FAILED, .use = use_of_everything, .report = start_report(binary)};
    conclude(&outcome, binary, &(struct sample_account){0}, error);
    return outcome;
}

static bool keep_counts(const struct conversion *conversion, const char *folder, const char *label)
{
    char *path = text_format("%s/%s.counts", folder, label);
    bool written = counts_file_write(path, &conversion->counts, program_facts(conversion->program)->identity,
                                     &conversion->run->error);
    free(path);
    return written;
}

static enum binary_status make_and_judge(struct conversion *conversion, const struct batch_request *request,
                                         const struct candidate *candidate, json_t *report)
{
    struct run *run = conversion->run;
    bool is_made = timed(run, "symbolize", symbolize_counts(conversion, &request->making)) &&
                   timed(run, "refine", refine(conversion, &request->making)) &&
                   timed(run, "encode", encode(conversion, &request->output, candidate->path));
    if (!is_made)
        return BINARY_FAILED;
    profile_free(&conversion->profile);
    json_object_update_new(report, quality_json(&conversion->quality));
    bool has_passed = timed(run, "gates", gates_judge(run, request->minimums, candidate, report));
    return has_passed ? BINARY_PUBLISHED : BINARY_REJECTED;
}

static enum binary_status convert(struct conversion *conversion, const struct batch *batch, const struct binary *binary,
                                  json_t *report)
{
    const struct batch_request *request = batch->request;
    if (!choose_counts(conversion, &request->making)) {
        const struct sample_account *account = &conversion->account;
        bool had_samples = samples_used(account, &conversion->use) || account->figures[FIGURE_IMPORTED];
        return had_samples ? BINARY_FAILED : BINARY_NO_SAMPLES;
    }
    char *name = profile_name(binary);
    char *path = text_format("%s/%s", batch->staging, name);
    char *published_path = text_format("%s/%s", request->output_folder, name);
    struct candidate candidate = {&conversion->quality, path, published_path};
    enum binary_status status = make_and_judge(conversion, request, &candidate, report);
    free(published_path);
    free(path);
    free(name);
    return status;
}

struct binary_outcome generate_binary(const struct batch *batch, struct binary *binary, struct counts counts,
                                      int threads)
{
    struct run run = {.threads = threads, .names = binary->names, .stage_start = clock_seconds()};
    struct conversion conversion = {
        .run = &run, .program = binary->program, .counts = counts, .account = counts.account};
    binary->program = NULL;
    struct binary_outcome outcome = {.report = start_report(binary)};
    const char *counts_folder = batch->request->counts_folder;
    outcome.has_kept_counts = counts_folder && keep_counts(&conversion, counts_folder, binary->label);
    outcome.status =
        counts_folder && !outcome.has_kept_counts ? BINARY_FAILED : convert(&conversion, batch, binary, outcome.report);
    outcome.use = conversion.use;
    conversion_free(&conversion);
    binary_close(binary);
    conclude(&outcome, binary, &counts.account, &run.error);
    json_object_set_new(outcome.report, "warnings", json_warnings(&run.warnings));
    json_object_set_new(outcome.report, "stages", json_stages(&run, binary->size, samples_read(&counts.account)));
    warnings_free(&run.warnings);
    vector_free(&run.stage_times);
    return outcome;
}

struct generating {
    struct batch *batch;
    struct progress progress;
};

// Symbolizing grows with the counts, and loading debug info with the file.
static uint64_t work_of(const struct batch *batch, size_t binary)
{
    return COST_OF_COUNTS * total_size(&batch->totals[binary]) + batch->catalog.binaries.items[binary].size;
}

static void generate_one(void *context, size_t binary, int threads)
{
    struct generating *work = context;
    struct batch *batch = work->batch;
    uint64_t size = work_of(batch, binary);
    batch->outcomes[binary] =
        generate_binary(batch, &batch->catalog.binaries.items[binary], total_take(&batch->totals[binary]), threads);
    work->progress.done += size;
    progress_tick(&work->progress);
}

void generate_all(struct batch *batch)
{
    struct generating work = {.batch = batch};
    job_list jobs = {0};
    for (size_t binary = 0; binary < batch->catalog.binaries.count; binary++)
        if (!total_is_empty(&batch->totals[binary]))
            vector_push(&jobs, (struct job){binary, work_of(batch, binary)});
    progress_start(&work.progress, "generating", jobs_total_size(&jobs), true);
    jobs_run(&jobs, batch->run->threads, generate_one, &work);
    progress_clear(&work.progress);
    vector_free(&jobs);
}

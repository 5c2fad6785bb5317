#include "pipeline/batch/generating.h"

#include "base/clock.h"
#include "formats/counts/counts_file.h"
#include "pipeline/batch/gates.h"
#include "pipeline/batch/jobs.h"
#include "pipeline/cli/json.h"
#include "pipeline/cli/progress.h"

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
    struct binary_outcome outcome = {BINARY_FAILED, use_of_everything, start_report(binary)};
    conclude(&outcome, binary, &(struct sample_account){0}, error);
    return outcome;
}

static bool keep_counts(const char *folder, const struct binary *binary, const struct counts *counts,
                        struct error *error)
{
    char *path = text_format("%s/%s.counts", folder, binary->label);
    bool written = counts_file_write(path, counts, program_facts(binary->program)->identity, error);
    free(path);
    return written;
}

static bool stage_profile(struct run *run, const struct batch_request *request, const struct binary *binary,
                          struct counted *counted, const struct counts_use *use, const char *path,
                          struct profile_quality *quality)
{
    struct profile profile = {.names = run->names};
    bool staged = make_profile(run, binary->program, counted, use, &request->making, &profile, quality) &&
                  profile_write(&profile, &request->output, path, run->threads, &run->warnings, &run->error);
    profile_free(&profile);
    run_end_stage(run, "encode");
    return staged;
}

static enum binary_status make_and_judge(struct run *run, const struct batch *batch, const struct binary *binary,
                                         struct counted *counted, struct binary_outcome *outcome)
{
    const struct batch_request *request = batch->request;
    const struct sample_account *account = &counted->counts.account;
    bool is_usable = making_choose_use(&request->making, &request->counting.use, binary->program, counted,
                                       &outcome->use, &run->error);
    if (request->counts_folder && !keep_counts(request->counts_folder, binary, &counted->counts, &run->error))
        return BINARY_FAILED;
    if (!is_usable)
        return samples_used(account, &outcome->use) || account->figures[FIGURE_IMPORTED] ? BINARY_FAILED
                                                                                         : BINARY_NO_SAMPLES;
    char *name = profile_name(binary);
    char *path = text_format("%s/%s", batch->staging, name);
    char *published_path = text_format("%s/%s", request->output_folder, name);
    struct profile_quality quality = {0};
    enum binary_status status = BINARY_FAILED;
    if (stage_profile(run, request, binary, counted, &outcome->use, path, &quality)) {
        json_object_update_new(outcome->report, quality_json(&quality));
        struct candidate candidate = {&quality, path, published_path};
        status = gates_judge(run, request->minimums, &candidate, outcome->report) ? BINARY_PUBLISHED : BINARY_REJECTED;
        run_end_stage(run, "gates");
    }
    free(published_path);
    free(path);
    free(name);
    return status;
}

struct binary_outcome generate_binary(const struct batch *batch, struct binary *binary, struct counts counts,
                                      int threads)
{
    struct run run = {.threads = threads, .names = binary->names, .stage_start = clock_seconds()};
    struct counted counted = {.counts = counts};
    struct binary_outcome outcome = {.report = start_report(binary)};
    outcome.status = make_and_judge(&run, batch, binary, &counted, &outcome);
    counted_free(&counted);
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
    struct totals *totals;
    struct progress progress;
};

// Symbolizing grows with the counts, and loading debug info with the file.
static uint64_t work_of(const struct generating *work, size_t binary)
{
    return COST_OF_COUNTS * totals_size(work->totals, binary) + work->batch->catalog.binaries.items[binary].size;
}

static void generate_one(void *context, size_t binary, int threads)
{
    struct generating *work = context;
    struct batch *batch = work->batch;
    uint64_t size = work_of(work, binary);
    batch->outcomes[binary] = generate_binary(batch, &batch->catalog.binaries.items[binary],
                                              totals_take(work->totals, binary, threads), threads);
    work->progress.done += size;
    progress_tick(&work->progress);
}

void generate_all(struct batch *batch, struct totals *totals)
{
    struct generating work = {.batch = batch, .totals = totals};
    job_list jobs = {0};
    for (size_t binary = 0; binary < batch->catalog.binaries.count; binary++)
        if (totals_size(totals, binary))
            vector_push(&jobs, (struct job){binary, work_of(&work, binary)});
    progress_start(&work.progress, "generating", jobs_total_size(&jobs), true);
    jobs_run(&jobs, batch->run->threads, generate_one, &work);
    progress_clear(&work.progress);
    vector_free(&jobs);
    run_end_stage(batch->run, "generate");
}

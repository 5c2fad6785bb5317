// profmill batch: many traces by many binaries. Each trace is read once and each binary is symbolized once, from the
// sum of its counts, so its profile is the one that `generate` makes of all the traces.
#include "pipeline/batch/batch.h"

#include "base/output_file.h"
#include "pipeline/batch/cluster.h"
#include "pipeline/batch/folders.h"
#include "pipeline/batch/gates.h"
#include "pipeline/batch/generating.h"
#include "pipeline/batch/own_files.h"
#include "pipeline/batch/reading.h"
#include "pipeline/batch/report.h"
#include "pipeline/batch/slurm.h"
#include "pipeline/batch/state.h"
#include "pipeline/commands.h"
#include "pipeline/report/page.h"

static const char report_name[] = "report.json";
static const char page_name[] = "report.html";

static void declare(struct option_set *options, void *settings)
{
    struct batch_request *request = settings;
    option_list(options, "binaries", "DIR", &request->binary_paths,
                "a folder of executables, libraries and debug files; may be repeated");
    option_list(options, "debug-dir", "DIR", &request->debug_directories, "~a further tree of debug files by build id");
    option_text(options, "output-dir|o", "DIR", &request->output_folder, "where profiles and reports are published");
    option_text(options, "state", "DIR", &request->state_folder, "keep each trace's counts, to read it only once");
    option_text(options, "keep-counts", "DIR", &request->counts_folder, "also write each binary's counts there");
    declare_gates(options, request->minimums);
    options->group = "On a cluster";
    option_optional_number(options, "slurm", "N", &request->slurm_tasks, "count in N Slurm tasks");
    option_list(options, "sbatch-arg", "OPTION", &request->sbatch_arguments, "an option for sbatch; may be repeated");
    option_text(options, "task-folder", "DIR", &request->job_folder, NULL);
    option_choice(options, "task-kind", TASK_KIND_NAMES, &request->task_kind, NULL);
    option_number(options, "task-index", "N", &request->task_index, NULL);
    declare_counting_options(options, &request->counting);
    declare_output_options(options, &request->output, NULL);
    declare_making_options(options, &request->making, &request->counting.use);
}

static bool check_usage(const struct batch_request *request, struct error *error)
{
    if (!request->binary_paths.count || !request->output_folder)
        return fail(error, "--binaries and --output-dir are required");
    if (!request->job_folder && !inputs_are_given(&request->counting.inputs))
        return fail(error, "no input: name a trace, a folder of traces or a counts file");
    if (request->slurm_tasks.is_set && request->slurm_tasks.value == 0)
        return fail(error, "--slurm needs at least one task");
    if (request->sbatch_arguments.count && !request->slurm_tasks.is_set)
        return fail(error, "--sbatch-arg needs --slurm");
    for (size_t i = 0; i < request->sbatch_arguments.count; i++)
        if (request->sbatch_arguments.items[i][0] != '-')
            return fail(error, "--sbatch-arg takes an option with its value, such as --partition=night, not '%s'",
                        request->sbatch_arguments.items[i]);
    return gates_check_minimums(request->minimums, error) && output_options_check(&request->output, error);
}

static bool prepare(struct batch *batch, struct output_folder *folder)
{
    const struct batch_request *request = batch->request;
    struct error *error = &batch->run->error;
    if (!list_counting_inputs(&request->counting, &batch->inputs, error) ||
        !leave_out_own_files(request, &batch->inputs, error) ||
        !catalog_find(&batch->catalog, request, batch->run->threads, error) ||
        !ledger_open(&batch->ledger, batch->inputs.count, error) ||
        (request->state_folder && !folder_create(request->state_folder, error)) ||
        (request->counts_folder && !folder_create(request->counts_folder, error)) ||
        !output_folder_open(folder, request->output_folder, slurm_cancel, error))
        return false;
    batch->staging = folder->staging;
    batch->outcomes = allocate_zeroed(struct binary_outcome, batch->catalog.binaries.count);
    run_end_stage(batch->run, "index");
    return !request->counting.report_path || output_file_check(request->counting.report_path, error);
}

static bool run_here(struct batch *batch)
{
    struct totals totals = totals_create(batch->catalog.binaries.count, batch->run->threads);
    bool done = read_inputs(batch, &totals, NULL, NULL);
    if (done)
        generate_all(batch, &totals);
    totals_free(&totals);
    return done;
}

static size_t count_with_status(const struct batch *batch, enum binary_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->catalog.binaries.count; i++)
        count += batch->outcomes[i].status == status;
    return count;
}

static enum exit_status status_after(const struct batch *batch, const struct review *review)
{
    size_t rejected = count_with_status(batch, BINARY_REJECTED);
    size_t failed = count_with_status(batch, BINARY_FAILED);
    size_t skipped = review->traces[TRACE_SKIPPED];
    if (rejected || count_with_status(batch, BINARY_PUBLISHED))
        return rejected || failed || skipped ? STATUS_INCOMPLETE : STATUS_DONE;
    const char *cause = "the inputs hold no usable sample of any of the binaries";
    if (failed)
        cause = "each binary with samples failed";
    else if (skipped == batch->inputs.count)
        cause = "no input could be read";
    error_set(&batch->run->error, "no profile was made: %s", cause);
    return STATUS_FAILED;
}

// The report goes last, so that whoever finds it finds its profiles too.
static bool publish(const struct batch *batch, const struct output_folder *folder, const struct review *review,
                    enum exit_status status)
{
    struct error *error = &batch->run->error;
    const char *copy_path = batch->request->counting.report_path;
    char *path = text_format("%s/%s", batch->staging, report_name);
    char *page_path = text_format("%s/%s", batch->staging, page_name);
    bool done = report_write(batch, review, status, path, error) && batch_page_write(page_path, path, error) &&
                (!copy_path || report_write(batch, review, status, copy_path, error));
    free(page_path);
    free(path);
    for (size_t i = 0; done && i < batch->catalog.binaries.count; i++) {
        char *name = profile_name(&batch->catalog.binaries.items[i]);
        done = batch->outcomes[i].status != BINARY_PUBLISHED || output_folder_publish(folder, name, error);
        free(name);
    }
    return done && output_folder_publish(folder, page_name, error) && output_folder_publish(folder, report_name, error);
}

static enum exit_status conclude(const struct batch *batch, const struct output_folder *folder)
{
    struct review review;
    enum exit_status status = STATUS_FAILED;
    if (review_inputs(batch, &review, &batch->run->error)) {
        status = status_after(batch, &review);
        if (status != STATUS_FAILED && !publish(batch, folder, &review, status))
            status = STATUS_FAILED;
        print_problems(batch, &review);
    }
    if (status != STATUS_FAILED) {
        print_results(batch, &review);
        if (batch->request->state_folder)
            state_prune(batch->request->state_folder, &batch->inputs);
    }
    review_free(&review);
    run_end_stage(batch->run, "publish");
    return status;
}

static void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->outcomes && i < batch->catalog.binaries.count; i++)
        json_decref(batch->outcomes[i].report);
    free(batch->outcomes);
    ledger_close(&batch->ledger);
    inputs_free(&batch->inputs);
    catalog_free(&batch->catalog);
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct batch_request *request = settings;
    if (request->output.format == FORMAT_GCOV)
        making_suit_gcc(&request->making, &request->counting.use);
    if (!check_usage(request, &run->error))
        return STATUS_USAGE;
    vector_append(&request->debug_directories, request->binary_paths.items, request->binary_paths.count);
    struct batch batch = {.run = run, .request = request};
    struct output_folder folder = {0};
    enum exit_status status = STATUS_FAILED;
    if (request->job_folder)
        status = status_of(run_task(&batch));
    else if (prepare(&batch, &folder) && (request->slurm_tasks.is_set ? run_on_cluster(&batch) : run_here(&batch)))
        status = conclude(&batch, &folder);
    output_folder_close(&folder);
    batch_free(&batch);
    return status;
}

const struct command batch_command = {
    .name = "batch",
    .summary = "Turn many traces into a profile of each binary that they cover",
    .usage = "  profmill batch --binaries releases/ --output-dir profiles/ --state state/ traces/\n\n"
             "Usage: profmill batch --binaries DIR --output-dir DIR [OPTION...] INPUT...\n"
             "Exit status 3: it finished, but skipped a trace or did not publish a profile.",
    .request_size = sizeof(struct batch_request),
    .declare = declare,
    .execute = execute,
};

// profmill batch: many traces by many binaries. Each trace is read once and each binary is symbolized once, from the
// sum of its counts, so its profile is the one that `generate` makes of all the traces.
#include "base/output_file.h"
#include "pipeline/batch/cluster.h"
#include "pipeline/batch/generating.h"
#include "pipeline/batch/own_files.h"
#include "pipeline/batch/publishing.h"
#include "pipeline/batch/reading.h"
#include "pipeline/batch/slurm.h"
#include "pipeline/batch/state.h"
#include "pipeline/commands.h"

static bool open_folders(struct batch *batch)
{
    const struct batch_request *request = batch->request;
    struct error *error = &batch->run->error;
    if ((request->state_folder && !state_folder_create(request->state_folder, error)) ||
        (request->counts_folder && !folder_create(request->counts_folder, error)) ||
        !output_folder_open(&batch->output_folder, request->output_folder, slurm_cancel, error))
        return false;
    batch->staging = batch->output_folder.staging;
    return !request->counting.report_path || output_file_check(request->counting.report_path, error);
}

static bool find_inputs_and_binaries(struct batch *batch)
{
    const struct batch_request *request = batch->request;
    struct error *error = &batch->run->error;
    return list_counting_inputs(&request->counting, &batch->inputs, error) &&
           leave_out_own_files(request, &batch->inputs, error) &&
           catalog_find(&batch->catalog, request, batch->run->threads, error) && batch_prepare(batch);
}

static bool run_here(struct batch *batch)
{
    struct run *run = batch->run;
    if (!timed(run, "index", find_inputs_and_binaries(batch) && open_folders(batch)))
        return false;
    // From here on, a trace or a binary that fails is only left out.
    if (batch->request->state_folder) {
        reuse_state(batch);
        run_end_stage(run, "reuse");
    }
    count_inputs(batch);
    run_end_stage(run, "count");
    generate_all(batch);
    run_end_stage(run, "generate");
    return true;
}

static bool run_on_cluster(struct batch *batch)
{
    struct run *run = batch->run;
    return timed(run, "index", find_inputs_and_binaries(batch) && open_folders(batch)) &&
           timed(run, "count", count_on_cluster(batch)) && timed(run, "generate", generate_on_cluster(batch));
}

static enum exit_status run_and_publish(struct batch *batch)
{
    if (!(batch->request->slurm_tasks.is_set ? run_on_cluster(batch) : run_here(batch)))
        return STATUS_FAILED;
    enum exit_status status = publish_all(batch);
    run_end_stage(batch->run, "publish");
    return status;
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct batch_request *request = settings;
    if (!batch_check_usage(request, &run->error))
        return STATUS_USAGE;
    making_suit_output(&request->making, &request->output);
    vector_append(&request->debug_directories, request->binary_paths.items, request->binary_paths.count);
    struct batch batch = {.run = run, .request = request};
    enum exit_status status = request->task_folder ? status_of(run_task(&batch)) : run_and_publish(&batch);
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
    .declare = declare_batch_options,
    .execute = execute,
};

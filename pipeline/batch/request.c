#include "pipeline/batch/request.h"

#include "pipeline/batch/gates.h"

void declare_batch_options(struct option_set *options, void *settings)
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
    option_text(options, "task-folder", "DIR", &request->task_folder, NULL);
    option_choice(options, "task-kind", TASK_KIND_NAMES, &request->task_kind, NULL);
    option_number(options, "task-index", "N", &request->task_index, NULL);
    declare_counting_options(options, &request->counting);
    declare_output_options(options, &request->output, NULL);
    declare_making_options(options, &request->making, &request->counting.use);
}

bool batch_check_usage(const struct batch_request *request, struct error *error)
{
    if (!request->binary_paths.count || !request->output_folder)
        return fail(error, "--binaries and --output-dir are required");
    if (!request->task_folder && !inputs_are_given(&request->counting.inputs))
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

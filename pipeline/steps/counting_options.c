#include "pipeline/steps/counting_options.h"

#include <stdio.h>
#include <unistd.h>

#include "base/output_file.h"
#include "formats/counts/counts_file.h"

void declare_counting_options(struct option_set *set, struct counting_options *options)
{
    options->use.use_branches = true;
    options->use_offset = true;
    set->group = "Inputs";
    declare_input_options(set, &options->inputs);
    option_list(set, "perfdata|pd|perfscript|ps|unsymbolized-profile|up", "FILE", &options->inputs.named,
                "~an input; its content tells its kind");
    option_optional_number(set, "pid", "PID", &options->pid, "take only this process's samples");
    option_flag(set, "use-lbr", &options->use.use_branches, "=false: count sampled addresses instead of branches");
    option_flag(set, "use-offset", &options->use_offset, "~=false: unsymbolized text has addresses, not offsets");
    option_flag(set, "use-first-loadable-segment-as-base", &options->use_first_loadable_segment,
                "~its offsets are from the first segment, not the first with code");
    option_text(set, "report", "FILE", &options->report_path, "write the account of samples as JSON");
}

void declare_one_binary_options(struct option_set *set, struct counting_options *options)
{
    option_list(set, "mapped-as", "NAME", &options->mapped_as, "the binary's name or path in the traces");
    option_flag(set, "ignore-build-id", &options->ignore_build_id, "take the samples of another build of the binary");
    option_flag(set, "kernel", &options->kernel, "the binary is the kernel");
    option_flag(set, "show-mmap-events", &options->show_mmap_events, "~print each mapping in the traces");
    option_flag(set, "show-detailed-warning", &options->show_detailed_warning,
                "~list the ranges and return addresses that do not fit the binary");
}

enum text_base text_base_of(const struct counting_options *options)
{
    if (!options->use_offset)
        return TEXT_BASE_ZERO;
    return options->use_first_loadable_segment ? TEXT_BASE_FIRST_LOADED : TEXT_BASE_FIRST_CODE;
}

struct count_options count_options_of(const struct counting_options *options, int threads)
{
    enum named_context_policy named = options->takes_named_contexts ? NAMED_CONTEXTS_KEPT : NAMED_CONTEXTS_REFUSED;
    return (struct count_options){
        .split = {.threads = threads,
                  .has_pid = options->pid.is_set,
                  .pid = (int32_t)MIN(options->pid.value, INT32_MAX),
                  .addresses_only = !options->use.use_branches,
                  .list_mappings = options->show_mmap_events},
        .text_base = text_base_of(options),
        .named_contexts = options->use.ignore_stack_samples ? NAMED_CONTEXTS_FLATTENED : named,
        .ignore_build_id = options->ignore_build_id,
    };
}

bool check_not_replaced(const char *output_path, const char *path, const char *role, struct error *error)
{
    return !path || !output_would_replace(output_path, path) ||
           fail(error, "%s: the output would replace %s", output_path, role);
}

static bool check_output(const char *path, const struct program_options *program, struct error *error)
{
    return output_file_check(path, error) && check_not_replaced(path, program->path, "the binary", error) &&
           check_not_replaced(path, program->debug_path, "the debug info", error) &&
           check_not_replaced(path, program->dwp_path, "the debug info", error);
}

static bool are_one_new_file(const char *left, const char *right)
{
    return strcmp(left, right) == 0 && strcmp(left, "-") != 0 && access(left, F_OK) != 0;
}

bool check_outputs(const struct counting_options *options, const struct program_options *program, struct error *error)
{
    const char *output = options->output_path;
    const char *report = options->report_path;
    if (report && (are_one_new_file(report, output) || output_would_replace(report, output)))
        return fail(error, "%s: is named both as the output and as the report", report);
    return check_output(output, program, error) && (!report || check_output(report, program, error));
}

static size_t times_output_is_listed(const struct counting_options *options, const input_list *inputs)
{
    size_t times = 0;
    for (size_t i = 0; i < inputs->count; i++)
        times += output_would_replace(options->output_path, inputs->items[i].path);
    return times;
}

// An earlier output that is found in a folder would count that folder's samples twice.
static bool expand_inputs(const struct counting_options *options, input_list *inputs, struct error *error)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (!check_not_replaced(options->report_path, inputs->items[i].path, "this input", error))
            return false;
    size_t times_named = times_output_is_listed(options, inputs);
    if (times_named && !(options->output_is_counts && input_begins_as(options->output_path, BUFSIZ, counts_recognize)))
        return fail(error, "%s: the output would replace this input", options->output_path);
    return inputs_expand_folders(inputs, split_is_trace_folder, error) &&
           (times_output_is_listed(options, inputs) == times_named ||
            fail(error, "%s: the output is in a folder of inputs, and would be read as one; write it elsewhere",
                 options->output_path));
}

bool list_counting_inputs(const struct counting_options *options, input_list *inputs, struct error *error)
{
    bool listed = inputs_list(&options->inputs, inputs, error) && expand_inputs(options, inputs, error) &&
                  (inputs->count || fail(error, "no inputs: the folders and lists given hold no file"));
    if (!listed)
        inputs_free(inputs);
    return listed;
}

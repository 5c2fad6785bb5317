#include "pipeline/steps/counting.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/output_file.h"
#include "formats/counts/counts_file.h"
#include "pipeline/cli/json.h"
#include "pipeline/cli/progress.h"

enum { MOST_WARNINGS = 20 };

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

struct count_options count_options_of(const struct counting_options *options, int threads)
{
    enum text_base base = options->use_first_loadable_segment ? TEXT_BASE_FIRST_LOADED : TEXT_BASE_FIRST_CODE;
    enum named_context_policy named = options->takes_named_contexts ? NAMED_CONTEXTS_KEPT : NAMED_CONTEXTS_REFUSED;
    return (struct count_options){
        .split = {.threads = threads,
                  .has_pid = options->pid.is_set,
                  .pid = (int32_t)MIN(options->pid.value, INT32_MAX),
                  .addresses_only = !options->use.use_branches,
                  .list_mappings = options->show_mmap_events},
        .text_base = options->use_offset ? base : TEXT_BASE_ZERO,
        .named_contexts = options->use.ignore_stack_samples ? NAMED_CONTEXTS_FLATTENED : named,
        .ignore_build_id = options->ignore_build_id,
    };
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

// What the traces had to say while they were read.
struct observations {
    struct progress progress;
    struct warnings warnings;
    bool has_chains;
    struct warnings empty_traces; // For each trace without a sample of the binary, the likely cause.
};

static void tick(void *context)
{
    progress_tick(&((struct observations *)context)->progress);
}

static void observe_trace(void *context, struct trace_summary *summary)
{
    struct observations *seen = context;
    for (size_t i = 0; i < summary->mappings.count; i++)
        printf("Mmap: Binary %s loaded at 0x%" PRIx64 ": \n", summary->mappings.items[i].path,
               summary->mappings.items[i].address);
    for (size_t i = 0; i < summary->warnings.lines.count; i++)
        warnings_add(&seen->warnings, "%s", summary->warnings.lines.items[i]);
    seen->has_chains |= summary->delivered && summary->samples_with_chains;
    if (summary->delivered == 0) {
        struct error cause;
        trace_summary_explain_nothing(summary, &cause);
        warnings_add(&seen->empty_traces, "%s", cause.message);
    }
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

// Traces end in any order.
static void sort_warnings(struct warnings *warnings)
{
    if (warnings->lines.count)
        qsort((void *)warnings->lines.items, warnings->lines.count, sizeof(char *), compare_lines);
}

static void pass_on_some(struct warnings *warnings, struct run *run)
{
    sort_warnings(warnings);
    for (size_t i = 0; i < MIN(warnings->lines.count, MOST_WARNINGS); i++)
        warnings_add(&run->warnings, "%s", warnings->lines.items[i]);
    if (warnings->lines.count > MOST_WARNINGS)
        warnings_add(&run->warnings, "and %zu more like these", warnings->lines.count - MOST_WARNINGS);
    warnings_free(warnings);
}

static bool gather(struct run *run, const struct counting_options *options, struct program *program,
                   struct observations *seen, struct gathered *gathered)
{
    input_list inputs = {0};
    if (!list_counting_inputs(options, &inputs, &run->error))
        return false;
    uint64_t total_size = 0;
    for (size_t i = 0; i < inputs.count; i++)
        total_size += input_stamp_of(inputs.items[i].path).size;
    progress_start(&seen->progress, "counting", total_size, false);

    struct wanted_options matching = {options->mapped_as.items, options->mapped_as.count, options->ignore_build_id,
                                      options->kernel};
    struct wanted *wanted = wanted_create(&program, 1, &matching);
    struct count_options counting = count_options_of(options, run->threads);
    counting.split.bytes_read = &seen->progress.done;
    struct count_observer observer = {tick, observe_trace, seen};
    if (options->show_detailed_warning)
        counting.audit = audit_create(program, run->threads, options->use.ignore_stack_samples);
    bool read = count_gather(inputs.items, inputs.count, wanted, &counting, &observer, gathered, &run->error);
    if (counting.audit)
        audit_finish(counting.audit, &run->warnings);
    progress_clear(&seen->progress);
    wanted_destroy(wanted);
    inputs_free(&inputs);
    return read;
}

static bool check_for_samples(const struct counted *counted, const struct counting_options *options,
                              struct warnings *empty_traces, struct error *error)
{
    const struct counts *counts = &counted->counts;
    if (counted->named_contexts.count || counts->branches.pairs.count || counts->ranges.pairs.count ||
        counts->addresses.count)
        return true;
    if (empty_traces->lines.count == 0) {
        struct counts_use use;
        return choose_use(counted, &options->use, false, &use, error);
    }
    sort_warnings(empty_traces);
    error_set(error, "%s", empty_traces->lines.items[0]);
    warnings_free(empty_traces);
    return false;
}

// Debug info tells which call chains were taken in a prologue, and counts keep that judgement for good.
static bool check_for_lasting_counts(const struct counting_options *options, const struct program_facts *facts,
                                     const struct observations *seen, struct error *error)
{
    bool needs_debug_info = options->output_is_counts && options->use.use_branches && seen->has_chains;
    return !needs_debug_info || facts->has_debug_info || facts->uses_probes ||
           fail(error,
                "%s: has no debug info, which call chains need; name the file that has it with --debug-binary "
                "or --debug-dir",
                facts->path);
}

bool count_inputs(struct run *run, const struct counting_options *options, struct program *program,
                  struct counted *counted)
{
    if (output_would_replace(options->output_path, program_facts(program)->path))
        return fail(&run->error, "%s: the output would replace the binary", options->output_path);
    if (options->report_path && !output_file_check(options->report_path, &run->error))
        return false;
    struct observations seen = {0};
    struct gathered gathered;
    bool done = gather(run, options, program, &seen, &gathered);
    run_end_stage(run, "unwind");
    if (done) {
        *counted = (struct counted){gathered_combine(&gathered, 0, run->threads),
                                    gathered_take_named_contexts(&gathered), seen.progress.done};
        sample_account_add(&counted->counts.account, &gathered.unrouted, 1);
        gathered_free(&gathered);
        run_end_stage(run, "combine");
        done = program_check(program, &run->error) &&
               check_for_lasting_counts(options, program_facts(program), &seen, &run->error) &&
               check_for_samples(counted, options, &seen.empty_traces, &run->error);
        if (!done)
            counted_free(counted);
    }
    pass_on_some(&seen.warnings, run);
    pass_on_some(&seen.empty_traces, run);
    return done;
}

bool report_counting(struct run *run, const struct counting_options *options, const struct counted *counted,
                     const struct counts_use *use, json_t *more)
{
    const struct sample_account *account = &counted->counts.account;
    json_t *warnings = json_warnings(&run->warnings);
    print_warnings(&run->warnings);
    print_account(account, use);
    json_t *report =
        json_pack("{so so so so}", "samples", account_json(account, use), "bytes_read", json_count(counted->bytes_read),
                  "warnings", warnings, "stages", json_stages(run, counted->bytes_read, samples_read(account)));
    json_object_update_new(report, more);
    if (options->report_path)
        return json_file_write(options->report_path, report, &run->error) ||
               fail_in(&run->error, "the output was written, but not the report");
    json_decref(report);
    return true;
}

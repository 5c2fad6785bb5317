// `profmill merge`: adds profiles up, and converts them.
#include <inttypes.h>
#include <stdio.h>

#include "base/output_file.h"
#include "pipeline/commands.h"
#include "pipeline/steps/memprof.h"
#include "pipeline/steps/profile_merging.h"
#include "pipeline/steps/profile_output.h"
#include "pipeline/steps/refine_options.h"
#include "stages/refine/cold_contexts.h"
#include "stages/refine/flattening.h"
#include "stages/refine/name_filter.h"
#include "stages/refine/nesting.h"

enum conversion { CONVERT_NOTHING = -1, CONVERT_TO_NESTED, CONVERT_TO_FLAT };

struct merge_request {
    struct input_options inputs;
    int failure_mode;
    bool lists_inputs;
    const char *output_path;
    struct output_options output;
    struct memprof_options memprof;

    struct cold_context_options cold_contexts;
    struct count_threshold hot, cold;
    int conversion;
    bool copies_inlinees_to_base;
    const char *wanted_text, *unwanted_text;
    struct name_pattern wanted, unwanted;
};

static void declare_reshaping(struct option_set *set, struct merge_request *request)
{
    set->group = "Reshaping";
    request->conversion = CONVERT_NOTHING;
    request->cold_contexts.depth = 1;
    option_text(set, "function", "REGEX", &request->wanted_text, "keep only the functions or contexts that match");
    option_text(set, "no-function", "REGEX", &request->unwanted_text, "drop the functions or contexts that match");
    option_choice(set, "convert-sample-profile-layout", "nest|flat", &request->conversion,
                  "turn contexts into inlinees, or both into plain functions");
    option_flag(set, "sample-merge-cold-context", &request->cold_contexts.merges, "cut cold contexts short");
    option_flag(set, "sample-trim-cold-context", &request->cold_contexts.trims, "drop cold contexts");
    option_number(set, "sample-frame-depth-for-cold-context", "N", &request->cold_contexts.depth,
                  "~the frames that a cold context keeps (default: 1)");
    option_flag(set, "generate-merged-base-profiles", &request->copies_inlinees_to_base,
                "~when nesting, also add each inlinee to its function");
    declare_threshold_options(set, &request->hot, &request->cold);
}

static void declare(struct option_set *set, void *settings)
{
    struct merge_request *request = settings;
    request->failure_mode = FAIL_IF_ANY;
    request->output_path = "-";
    declare_input_options(set, &request->inputs);
    option_choice(set, "failure-mode", FAILURE_MODE_NAMES, &request->failure_mode,
                  "fail if any input is unreadable (default), if all are, or never");
    option_flag(set, "dump-input-file-list", &request->lists_inputs, "~only list the inputs and their weights");
    option_ignored(set, "sample", false);
    option_refused(set, "remapping-file|r", "profmill does not rename functions");

    declare_output_options(set, &request->output, &request->output_path);
    request->output.warn_of_losses = true;
    option_constant(set, "text", &request->output.format, FORMAT_TEXT, "short for --format=text");
    option_constant(set, "extbinary", &request->output.format, FORMAT_EXTBINARY, "short for --format=extbinary");
    option_constant(set, "binary", &request->output.format, FORMAT_RAW_BINARY, "~short for --format=binary");
    option_constant(set, "gcc", &request->output.format, FORMAT_GCOV, "~short for --format=gcc");
    declare_reshaping(set, request);
    declare_memprof_merge_options(set, &request->memprof);
}

static void reshape(const struct merge_request *request, struct profile *profile, int threads)
{
    struct cold_context_options cold_contexts = request->cold_contexts;
    if (profile->traits.has_contexts && (cold_contexts.merges || cold_contexts.trims)) {
        struct summary summary = summary_compute(profile, true, threads);
        cold_contexts.threshold = threshold_count(&summary, &request->cold);
        reduce_cold_contexts(profile, &cold_contexts);
    }
    if (request->conversion == CONVERT_TO_FLAT)
        profile_flatten(profile);
    else if (request->conversion == CONVERT_TO_NESTED && profile->traits.has_contexts)
        profile_nest(profile, request->copies_inlinees_to_base, threads);
    if (request->wanted.is_given || request->unwanted.is_given) {
        struct filter_tally tally = profile_filter_names(profile, &request->wanted, &request->unwanted);
        print_note("%zu of %zu functions in the original profile are filtered.", tally.dropped, tally.all);
    }
}

static bool has_samples(const struct record *record)
{
    bool found = !record->is_placeholder;
    for (size_t i = 0; !found && i < record->contexts.count; i++)
        found = has_samples(record->contexts.items[i].record);
    return found;
}

// A build that gets an empty profile goes on without a word, and is slower.
static bool check_not_empty(struct run *run, const struct merge_request *request, const struct profile *profile,
                            const char *cause)
{
    for (size_t i = 0; i < profile->functions.count; i++)
        if (has_samples(profile->functions.entries[i].value))
            return true;
    return request->failure_mode == FAIL_NEVER || fail(&run->error, "the profile would be empty: %s", cause);
}

static bool merge_samples(struct run *run, const struct merge_request *request, const input_list *inputs,
                          struct profile_file *first)
{
    struct profile total = {.names = run->names};
    bool merged = profiles_merge(run, inputs, first, (enum failure_mode)request->failure_mode, &total) &&
                  check_not_empty(run, request, &total, "no input holds a function");
    if (merged) {
        reshape(request, &total, run->threads);
        run_end_stage(run, "refine");
        merged =
            check_not_empty(run, request, &total, "every function is filtered out or trimmed") &&
            profile_write(&total, &request->output, request->output_path, run->threads, &run->warnings, &run->error);
        run_end_stage(run, "encode");
    }
    profile_free(&total);
    return merged;
}

static enum exit_status merge_heap_profiles(struct run *run, struct merge_request *request, const input_list *inputs,
                                            struct profile_file *first)
{
    if (request->wanted.is_given || request->unwanted.is_given || request->output.size_limit ||
        request->output.format == FORMAT_GCOV)
        return usage_error(run, "name filters, size limits and the gcc format are not for MemProf heap profiles");
    struct memprof_job job = {inputs, first, (enum failure_mode)request->failure_mode, request->output_path,
                              request->output.format == FORMAT_TEXT};
    return status_of(memprof_merge(run, &request->memprof, &job));
}

static enum exit_status merge_inputs(struct run *run, struct merge_request *request, const input_list *inputs)
{
    if (request->lists_inputs) {
        for (size_t i = 0; i < inputs->count; i++)
            printf("%" PRIu64 ",%s\n", inputs->items[i].weight, inputs->items[i].path);
        return STATUS_DONE;
    }
    if (!inputs->count)
        return status_of(fail(&run->error, "the folders and lists that were given name no file"));
    // The first input tells the kind. If it cannot be loaded, the merge finds so again and applies --failure-mode.
    struct profile_file first = {0};
    if (!profile_file_load(inputs->items[0].path, &first, &run->error))
        profile_file_free(&first);
    enum exit_status status = memprof_applies(&request->memprof, &first)
                                  ? merge_heap_profiles(run, request, inputs, &first)
                                  : status_of(merge_samples(run, request, inputs, &first));
    profile_file_free(&first);
    return status;
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct merge_request *request = settings;
    if (!inputs_are_given(&request->inputs))
        return usage_error(run, "no input is given");
    input_list inputs = {0};
    enum exit_status status = STATUS_FAILED;
    if (!output_options_check(&request->output, &run->error) ||
        !name_pattern_compile(&request->wanted, request->wanted_text, &run->error) ||
        !name_pattern_compile(&request->unwanted, request->unwanted_text, &run->error))
        status = STATUS_USAGE;
    else if (output_file_check(request->output_path, &run->error) &&
             inputs_list(&request->inputs, &inputs, &run->error) && inputs_expand_folders(&inputs, NULL, &run->error))
        status = merge_inputs(run, request, &inputs);
    inputs_free(&inputs);
    name_pattern_free(&request->wanted);
    name_pattern_free(&request->unwanted);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "Add profiles up, or convert one",
    .usage = "  profmill merge -o week.prof monday.prof tuesday.prof\n\n"
             "Usage: profmill merge [OPTION...] -o OUTPUT INPUT...",
    .request_size = sizeof(struct merge_request),
    .declare = declare,
    .execute = execute,
};

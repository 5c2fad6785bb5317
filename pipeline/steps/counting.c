// The stages from the inputs of one binary to its counts.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/cli/progress.h"
#include "pipeline/steps/conversion.h"

enum { MOST_WARNINGS = 20 };

// What the traces have to say while they are read.
struct observations {
    struct conversion *conversion;
    struct progress progress;
    struct warnings warnings;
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
    seen->conversion->has_chains |= summary->delivered && summary->samples_with_chains;
    if (summary->delivered == 0) {
        struct error cause;
        trace_summary_explain_nothing(summary, &cause);
        warnings_add(&seen->conversion->empty_traces, "%s", cause.message);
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
    for (size_t i = 0; i < MIN(warnings->lines.count, MOST_WARNINGS); i++)
        warnings_add(&run->warnings, "%s", warnings->lines.items[i]);
    if (warnings->lines.count > MOST_WARNINGS)
        warnings_add(&run->warnings, "and %zu more like these", warnings->lines.count - MOST_WARNINGS);
    warnings_free(warnings);
}

static bool gather(const input_list *inputs, const struct counting_options *options, struct observations *seen)
{
    struct conversion *conversion = seen->conversion;
    struct run *run = conversion->run;
    struct wanted_options matching = {options->mapped_as.items, options->mapped_as.count, options->ignore_build_id,
                                      options->kernel};
    struct wanted *wanted = wanted_create(&conversion->program, 1, &matching);
    struct count_options counting = count_options_of(options, run->threads);
    counting.split.bytes_read = &seen->progress.done;
    if (options->show_detailed_warning)
        counting.audit = audit_create(conversion->program, run->threads, options->use.ignore_stack_samples);
    struct count_observer observer = {tick, observe_trace, seen};
    bool read =
        count_gather(inputs->items, inputs->count, wanted, &counting, &observer, &conversion->gathered, &run->error);
    if (counting.audit)
        audit_finish(counting.audit, &run->warnings);
    wanted_destroy(wanted);
    return read;
}

bool split_and_unwind(struct conversion *conversion, const struct counting_options *options)
{
    input_list inputs = {0};
    if (!list_counting_inputs(options, &inputs, &conversion->run->error))
        return false;
    uint64_t total_size = 0;
    for (size_t i = 0; i < inputs.count; i++)
        total_size += input_stamp_of(inputs.items[i].path).size;
    struct observations seen = {.conversion = conversion};
    progress_start(&seen.progress, "counting", total_size, false);
    bool read = gather(&inputs, options, &seen);
    progress_clear(&seen.progress);
    conversion->bytes_read = seen.progress.done;
    sort_warnings(&conversion->empty_traces);
    sort_warnings(&seen.warnings);
    pass_on_some(&seen.warnings, conversion->run);
    inputs_free(&inputs);
    return read;
}

// A trace without samples of the binary is worth a warning, and is the error if there are no others.
static bool check_for_samples(struct conversion *conversion, const struct use_options *options)
{
    const struct counts *counts = &conversion->counts;
    struct error *error = &conversion->run->error;
    if (conversion->named_contexts.count || counts->branches.pairs.count || counts->ranges.pairs.count ||
        counts->addresses.count) {
        pass_on_some(&conversion->empty_traces, conversion->run);
        return true;
    }
    if (conversion->empty_traces.lines.count)
        return fail(error, "%s", conversion->empty_traces.lines.items[0]);
    // This finds nothing to use, and tells why.
    return choose_use(counts, false, options, false, &conversion->use, error);
}

bool combine_counts(struct conversion *conversion, const struct counting_options *options)
{
    struct gathered *gathered = &conversion->gathered;
    conversion->counts = gathered_combine(gathered, 0, conversion->run->threads);
    conversion->named_contexts = gathered_take_named_contexts(gathered);
    sample_account_add(&conversion->counts.account, &gathered->unrouted, 1);
    conversion->account = conversion->counts.account;
    gathered_free(gathered);
    return program_check(conversion->program, &conversion->run->error) && check_for_samples(conversion, &options->use);
}

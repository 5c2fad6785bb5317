#include "stages/count/count.h"

#include <omp.h>
#include <sys/stat.h>

#include "stages/count/import.h"
#include "stages/unwind/unwind.h"

// What is known of an input that is a trace.
struct trace {
    bool is_trace, has_chains;
    uint64_t weight;
};

struct counting {
    const struct wanted *wanted;
    const struct count_options *options;
    const struct count_observer *observer;
    struct gathered *gathered;
    size_t threads, trace_count;
    struct split_input *sources;
    struct trace *traces;
    struct unwinder **unwinders; // By binary, then by thread.
    // The samples without a chain, by thread, trace and binary. Only a trace's end tells whether it is a flat one.
    uint64_t *chainless;
    size_t chainless_per_thread;
};

static bool can_be_reopened(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// Adds the input if it is not a trace, and else notes it for later.
static bool import_or_note(struct counting *work, const struct input *inputs, size_t input_count, size_t index,
                           struct error *error)
{
    struct input input = inputs[index];
    work->sources[index].path = input.path;
    work->traces[index] = (struct trace){.is_trace = split_is_trace_folder(input.path), .weight = input.weight};
    if (work->traces[index].is_trace)
        return true;
    struct input_stream *stream = input_stream_open(input.path, error);
    if (!stream)
        return false;
    struct import import = {work->wanted, work->options, work->gathered, omp_get_thread_num(), input.weight};
    bool read = import_unless_trace(&import, stream, &work->traces[index].is_trace, error);
    if (read && work->traces[index].is_trace && (input_count == 1 || !can_be_reopened(input.path)))
        work->sources[index].stream = stream;
    else
        input_stream_close(stream);
    work->observer->tick(work->observer->context);
    return read;
}

// Leaves only the traces in `sources` and `traces`.
static bool import_all(struct counting *work, const struct input *inputs, size_t input_count, struct error *error)
{
    struct earliest_error earliest = {0};
#pragma omp parallel for schedule(dynamic) num_threads(work->threads) if (input_count > 1)
    for (size_t i = 0; i < input_count; i++) {
        struct error own;
        if (!import_or_note(work, inputs, input_count, i, &own))
            earliest_error_offer(&earliest, i, &own);
    }
    for (size_t i = 0; i < input_count; i++)
        if (work->traces[i].is_trace) {
            work->sources[work->trace_count] = work->sources[i];
            work->traces[work->trace_count++] = work->traces[i];
        }
    return earliest_error_check(&earliest, error);
}

static uint64_t *chainless_samples(const struct counting *work, size_t thread, size_t trace, size_t binary)
{
    return &work->chainless[thread * work->chainless_per_thread + trace * work->gathered->binary_count + binary];
}

static void take_batch(void *context, int thread, const struct sample_batch *batch)
{
    struct counting *work = context;
    struct trie *trie = gathered_trie(work->gathered, batch->binary, thread);
    struct unwinder **unwinder = &work->unwinders[batch->binary * work->threads + (size_t)thread];
    if (!*unwinder)
        *unwinder =
            unwinder_create(wanted_program(work->wanted, batch->binary), trie, work->options->split.addresses_only);
    if (work->options->audit)
        audit_take(work->options->audit, thread, batch);
    uint64_t before = trie->account.figures[FIGURE_NO_CHAIN];
    unwind_samples(*unwinder, batch->samples, batch->sample_count, work->traces[batch->trace].weight);
    add_count(chainless_samples(work, (size_t)thread, batch->trace, batch->binary),
              trie->account.figures[FIGURE_NO_CHAIN] - before);
    work->observer->tick(work->observer->context);
}

static void finish_trace(void *context, size_t index, struct trace_summary *summary)
{
    struct counting *work = context;
    struct trace *trace = &work->traces[index];
    trace->has_chains = summary->samples_with_chains > 0;
    struct sample_account account = {{
        [FIGURE_OTHER_PROCESS] = summary->dropped[SPLIT_DROP_OTHER_PROCESS],
        [FIGURE_NO_BRANCHES] = summary->dropped[SPLIT_DROP_NO_BRANCHES],
        [FIGURE_OTHER_CODE] = summary->dropped[SPLIT_DROP_OTHER_CODE],
        [FIGURE_OTHER_BUILD] = summary->dropped[SPLIT_DROP_MISFIT],
        [FIGURE_DAMAGED] = summary->dropped[SPLIT_DROP_DAMAGED],
        [FIGURE_LOST_BY_PERF] = summary->lost_samples,
    }};
    sample_account_add(&work->gathered->unrouted, &account, trace->weight);
    add_count(&work->gathered->routed, saturating_multiply(summary->delivered, trace->weight));
    work->observer->finish_trace(work->observer->context, summary);
}

static void finish_unwinder(const struct counting *work, size_t binary, size_t thread)
{
    struct unwinder *unwinder = work->unwinders[binary * work->threads + thread];
    if (!unwinder)
        return;
    unwinder_finish(unwinder);
    struct sample_account *account = &gathered_trie(work->gathered, binary, (int)thread)->account;
    for (size_t trace = 0; trace < work->trace_count; trace++)
        if (!work->traces[trace].has_chains)
            add_count(&account->figures[FIGURE_FROM_FLAT_INPUTS], *chainless_samples(work, thread, trace, binary));
}

static bool unwind_traces(struct counting *work, struct error *error)
{
    size_t binary_count = work->gathered->binary_count;
    work->unwinders = allocate_zeroed(struct unwinder *, binary_count * work->threads);
    work->chainless_per_thread = work->trace_count * binary_count + CACHE_LINE / sizeof(uint64_t);
    work->chainless = allocate_zeroed(uint64_t, work->chainless_per_thread * work->threads);
    struct sample_sink sink = {take_batch, finish_trace, work};
    bool read = split_traces(work->sources, work->trace_count, work->wanted, &work->options->split, &sink, error);
#pragma omp parallel for num_threads(work->threads)
    for (size_t thread = 0; thread < work->threads; thread++)
        for (size_t binary = 0; binary < binary_count; binary++)
            finish_unwinder(work, binary, thread);
    free((void *)work->unwinders);
    free(work->chainless);
    return read;
}

bool count_gather(const struct input *inputs, size_t input_count, const struct wanted *wanted,
                  const struct count_options *options, const struct count_observer *observer, struct gathered *gathered,
                  struct error *error)
{
    struct counting work = {
        .wanted = wanted,
        .options = options,
        .observer = observer,
        .gathered = gathered,
        .threads = (size_t)options->split.threads,
        .sources = allocate_zeroed(struct split_input, input_count),
        .traces = allocate_zeroed(struct trace, input_count),
    };
    *gathered = gathered_create(wanted_count(wanted), work.threads);
    bool read = import_all(&work, inputs, input_count, error) && (!work.trace_count || unwind_traces(&work, error));
    for (size_t i = 0; i < work.trace_count; i++)
        if (work.sources[i].stream)
            input_stream_close(work.sources[i].stream);
    free(work.sources);
    free(work.traces);
    if (!read)
        gathered_free(gathered);
    return read;
}

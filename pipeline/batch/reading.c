#include "pipeline/batch/reading.h"

#include "pipeline/batch/slurm.h"
#include "pipeline/batch/state.h"
#include "pipeline/cli/progress.h"

// Below this many bytes, a thread costs more to start than it saves.
enum { LEAST_BYTES_PER_THREAD = 4 << 20 };

struct reading {
    struct batch *batch;
    struct earliest_error state_failure;
    struct progress progress;
};

// The reading of one input.
struct visit {
    struct reading *reading;
    struct trace_record *record;
};

static void tick(void *context)
{
    struct reading *reading = ((struct visit *)context)->reading;
    if (reading->batch->task_progress)
        task_show_share(reading->batch->task_progress,
                        (double)reading->progress.done / (double)MAX(reading->progress.total, 1));
    else
        progress_tick(&reading->progress);
}

static void observe_trace(void *context, struct trace_summary *summary)
{
    struct trace_record *record = ((struct visit *)context)->record;
    record->is_trace = true;
    for (size_t i = 0; i < summary->warnings.lines.count; i++)
        vector_push(&record->warnings, trace_record_keep(record, summary->warnings.lines.items[i]));
    for (size_t i = 0; i < summary->files.count; i++) {
        const struct mapped_file *file = &summary->files.items[i];
        vector_push(
            &record->files,
            (struct recorded_file){
                .path = trace_record_keep(record, file->path),
                .build_id = {arena_copy(&record->arena, file->build_id.data, file->build_id.size), file->build_id.size},
                .samples = file->samples,
                .has_binary = match_takes_samples(file->match),
            });
    }
    if (summary->delivered == 0) {
        struct error cause;
        trace_summary_explain_nothing(summary, &cause);
        record->cause = trace_record_keep(record, cause.message);
    }
}

static void count_input(struct reading *reading, const char *path, int threads, struct trace_counts *counted)
{
    const struct catalog *catalog = &reading->batch->catalog;
    struct trace_record *record = &counted->record;
    struct count_options options = count_options_of(&reading->batch->request->counting, threads);
    options.split.bytes_read = &reading->progress.done;
    options.split.skip_other_builds = true;
    struct count_observer observer = {tick, observe_trace, &(struct visit){reading, record}};
    struct gathered gathered;
    struct error error;
    if (!count_gather(&(struct input){(char *)path, 1}, 1, catalog->wanted, &options, &observer, &gathered, &error)) {
        trace_record_free(record);
        record->status = TRACE_SKIPPED;
        record->cause = trace_record_keep(record, error.message);
        return;
    }
    record->unrouted = gathered.unrouted;
    record->routed = gathered.routed;
    for (size_t binary = 0; binary < catalog->binaries.count; binary++) {
        if (!gathered_has_binary(&gathered, binary))
            continue;
        struct counts counts = gathered_combine(&gathered, binary, threads);
        vector_push(&counted->counts, counts);
        vector_push(&record->parts, (struct trace_part){binary_key(&catalog->binaries.items[binary]), counts.account});
    }
    gathered_free(&gathered);
}

// Frees `counted`.
static void add_to_batch(struct batch *batch, size_t input, struct trace_counts *counted)
{
    for (size_t i = 0; i < counted->counts.count; i++) {
        uint32_t binary = catalog_index_of(&batch->catalog, counted->record.parts.items[i].binary_key);
        total_add(&batch->totals[binary], &counted->counts.items[i], batch->inputs.items[input].weight);
    }
    struct buffer stored = {0};
    trace_record_store(&counted->record, &stored);
    ledger_put(&batch->ledger, input, buffer_bytes(&stored));
    buffer_free(&stored);
    trace_counts_free(counted);
}

static void read_input(void *context, size_t input, int threads)
{
    struct reading *reading = context;
    struct batch *batch = reading->batch;
    const char *path = batch->inputs.items[input].path;
    struct input_stamp stamp = input_stamp_of(path);
    if (stamp.is_lasting)
        threads = (int)MIN((uint64_t)threads, stamp.size / LEAST_BYTES_PER_THREAD + 1);
    struct trace_counts counted = {0};
    count_input(reading, path, threads, &counted);
    counted.record.size = stamp.size;
    // Only traces move the progress on while they are read.
    if (counted.record.status == TRACE_READ && !counted.record.is_trace)
        reading->progress.done += stamp.size;
    // A counts file needs no entry: it is as quick to read.
    struct error error;
    if (batch->state && counted.record.is_trace && !state_save(batch->state, path, stamp, &counted, &error))
        earliest_error_offer(&reading->state_failure, input, &error);
    add_to_batch(batch, input, &counted);
}

void count_inputs(struct batch *batch)
{
    struct reading reading = {.batch = batch};
    progress_start(&reading.progress, "counting", jobs_total_size(&batch->unread), true);
    jobs_run(&batch->unread, batch->run->threads, read_input, &reading);
    progress_clear(&reading.progress);
    vector_free(&batch->unread);
    struct error error;
    if (!earliest_error_check(&reading.state_failure, &error))
        warnings_add(&batch->run->warnings, "%s; the next run will read some traces again", error.message);
}

static bool reuse_input(struct batch *batch, size_t input)
{
    struct trace_counts counted = {0};
    if (!state_load(batch->state, batch->inputs.items[input].path, &counted))
        return false;
    counted.record.status = TRACE_REUSED;
    add_to_batch(batch, input, &counted);
    return true;
}

void reuse_state(struct batch *batch)
{
    struct count_options options = count_options_of(&batch->request->counting, batch->run->threads);
    batch->state = state_open(batch->request->state_folder, &batch->catalog, &options.split);
    job_list *jobs = &batch->unread;
    jobs_order(jobs);
    struct progress progress;
    progress_start(&progress, "reusing", jobs_total_size(jobs), true);
    bool *is_reused = allocate(bool, jobs->count);
#pragma omp parallel for schedule(dynamic) num_threads(batch->run->threads)
    for (size_t i = 0; i < jobs->count; i++) {
        is_reused[i] = reuse_input(batch, jobs->items[i].index);
        progress.done += jobs->items[i].size;
        if (!batch->task_progress)
            progress_tick(&progress);
    }
    progress_clear(&progress);
    size_t left = 0;
    for (size_t i = 0; i < jobs->count; i++)
        if (!is_reused[i])
            jobs->items[left++] = jobs->items[i];
    jobs->count = left;
    free(is_reused);
}

#include "pipeline/batch/reading.h"

#include "pipeline/batch/jobs.h"
#include "pipeline/batch/state.h"
#include "pipeline/cli/progress.h"

// Below this many bytes, a thread costs more to start than it saves.
enum { LEAST_BYTES_PER_THREAD = 4 << 20 };

struct reading {
    struct batch *batch;
    struct totals *totals;
    struct state *state; // May be null.
    struct earliest_error state_failure;
    struct progress progress;
    void (*show_share)(void *context, double share);
    void *context;
};

// The reading of one input.
struct visit {
    struct reading *reading;
    struct trace_record *record;
};

static void tick(void *context)
{
    struct reading *reading = ((struct visit *)context)->reading;
    if (reading->show_share)
        reading->show_share(reading->context, (double)reading->progress.done / (double)MAX(reading->progress.total, 1));
    else
        progress_tick(&reading->progress);
}

static void observe_trace(void *context, struct trace_summary *summary)
{
    struct trace_record *record = ((struct visit *)context)->record;
    record->has_samples = true;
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
static void enter(struct reading *reading, size_t input, struct trace_counts *counted)
{
    struct batch *batch = reading->batch;
    for (size_t i = 0; i < counted->counts.count; i++)
        totals_add(reading->totals, catalog_index_of(&batch->catalog, counted->record.parts.items[i].binary_key),
                   &counted->counts.items[i], batch->inputs.items[input].weight);
    struct buffer stored = {0};
    trace_record_store(&counted->record, &stored);
    ledger_put(&batch->ledger, input, buffer_bytes(&stored));
    buffer_free(&stored);
    trace_counts_free(counted);
}

static void read_input(void *context, size_t input, int threads)
{
    struct reading *reading = context;
    const char *path = reading->batch->inputs.items[input].path;
    struct input_stamp stamp = input_stamp_of(path);
    if (stamp.is_lasting)
        threads = (int)MIN((uint64_t)threads, stamp.size / LEAST_BYTES_PER_THREAD + 1);
    struct trace_counts counted = {0};
    count_input(reading, path, threads, &counted);
    counted.record.size = stamp.size;
    if (counted.record.status == TRACE_READ && !counted.record.has_samples)
        reading->progress.done += stamp.size;
    // Counts are as quick to read as an entry would be.
    struct error error;
    if (reading->state && counted.record.has_samples && !state_save(reading->state, path, stamp, &counted, &error))
        earliest_error_offer(&reading->state_failure, input, &error);
    enter(reading, input, &counted);
}

static bool reuse_input(struct reading *reading, size_t input, struct input_stamp stamp)
{
    struct trace_counts counted = {0};
    if (!reading->state || !state_load(reading->state, reading->batch->inputs.items[input].path, stamp, &counted))
        return false;
    counted.record.status = TRACE_REUSED;
    enter(reading, input, &counted);
    return true;
}

// Returns the inputs that are left to read.
static job_list reuse_inputs(struct reading *reading)
{
    const input_list *inputs = &reading->batch->inputs;
    job_list jobs = {0};
    for (size_t i = 0; i < inputs->count; i++)
        vector_push(&jobs, (struct job){i, input_stamp_of(inputs->items[i].path).size});
    if (!reading->state)
        return jobs;
    progress_start(&reading->progress, "reusing", jobs_total_size(&jobs), true);
    jobs_order(&jobs);
    bool *is_reused = allocate(bool, jobs.count);
#pragma omp parallel for schedule(dynamic) num_threads(reading->batch->run->threads)
    for (size_t i = 0; i < jobs.count; i++) {
        size_t input = jobs.items[i].index;
        is_reused[i] = reuse_input(reading, input, input_stamp_of(inputs->items[input].path));
        reading->progress.done += jobs.items[i].size;
        if (!reading->show_share)
            progress_tick(&reading->progress);
    }
    progress_clear(&reading->progress);
    jobs.count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (!is_reused[i])
            jobs.items[jobs.count++] = jobs.items[i];
    free(is_reused);
    run_end_stage(reading->batch->run, "reuse");
    return jobs;
}

bool read_inputs(struct batch *batch, struct totals *totals, void (*show_share)(void *context, double share),
                 void *context)
{
    struct run *run = batch->run;
    struct reading reading = {.batch = batch, .totals = totals, .show_share = show_share, .context = context};
    struct count_options options = count_options_of(&batch->request->counting, run->threads);
    if (batch->request->state_folder &&
        !(reading.state = state_open(batch->request->state_folder, &batch->catalog, &options.split, &run->error)))
        return false;
    job_list jobs = reuse_inputs(&reading);
    progress_start(&reading.progress, "counting", jobs_total_size(&jobs), true);
    jobs_run(&jobs, run->threads, read_input, &reading);
    progress_clear(&reading.progress);
    vector_free(&jobs);
    state_close(reading.state);
    struct error error;
    if (!earliest_error_check(&reading.state_failure, &error))
        warnings_add(&run->warnings, "%s; the next run will read some traces again", error.message);
    run_end_stage(run, "count");
    return true;
}

// Hands out the steps of reading.h. No thread waits for its turn: it leaves its chunk in a queue and takes another
// step. A thread stays with one trace while there are more to open, and then helps with the others.
#include "stages/split/split.h"

#include <omp.h>
#include <stdatomic.h>

#include "base/numbers.h"
#include "stages/split/reading.h"

// A small chunk stays in the second-level cache; with many threads a larger one spares the lock.
enum { SMALL_CHUNK = 1 << 18, LARGE_CHUNK = 1 << 20, MANY_THREADS = 8, CHUNKS_PER_THREAD = 3 };

struct job {
    size_t index;
    struct reading reading;
    size_t source; // The one being read.
    uint64_t chunks_read, chunks_ordered;
    uint64_t bytes_reported;
    struct chunk_queue unordered, ready;
    size_t steps_running;
    bool is_open, is_reading_stream, is_ordering, is_ordered, has_failed;
};

struct splitting {
    const struct split_input *inputs;
    size_t input_count;
    const struct wanted *wanted;
    const struct split_options *options;
    const struct sample_sink *sink;
    struct chunk_pool pool;
    struct earliest_error failure;
    pthread_mutex_t finishing;

    pthread_mutex_t lock; // For what follows, and the jobs' own fields.
    pthread_cond_t changed;
    size_t next_input;
    VECTOR(struct job *) jobs; // That of each thread, or null.
    size_t job_count;
};

struct worker {
    struct splitting *all;
    int thread;
    struct router *router;
    struct error error;
};

// Each step is entered and left with the lock held, and gives it up in between.
static void begin_step(struct splitting *all, struct job *job)
{
    job->steps_running++;
    pthread_mutex_unlock(&all->lock);
}

static void note_failure(struct worker *worker, const struct job *job)
{
    reading_locate(&job->reading, &worker->error);
    earliest_error_offer(&worker->all->failure, job->index, &worker->error);
}

static void end_step(struct worker *worker, struct job *job, bool succeeded)
{
    struct splitting *all = worker->all;
    if (!succeeded)
        note_failure(worker, job);
    pthread_mutex_lock(&all->lock);
    job->steps_running--;
    job->has_failed |= !succeeded;
    pthread_cond_broadcast(&all->changed);
}

static void open_job(struct worker *worker)
{
    struct splitting *all = worker->all;
    struct job *job = allocate_zeroed(struct job, 1);
    job->index = all->next_input++;
    job->reading.options = all->options;
    job->reading.pool = &all->pool;
    all->jobs.items[worker->thread] = job;
    all->job_count++;
    begin_step(all, job);
    bool is_open = reading_open(&job->reading, all->inputs[job->index], all->wanted, &worker->error);
    end_step(worker, job, is_open);
    job->is_open = is_open;
}

static void report_bytes(const struct splitting *all, uint64_t count)
{
    if (all->options->bytes_read)
        atomic_fetch_add_explicit(all->options->bytes_read, count, memory_order_relaxed);
}

// Counts what is not in chunks too, so that the total is the size of the files.
static uint64_t size_of_sources(const struct reading *reading)
{
    uint64_t size = 0;
    for (size_t i = 0; i < reading->sources.count; i++) {
        const struct input_stream *stream = reading->sources.items[i].stream;
        size += MAX(input_stream_file_size(stream), input_stream_source_offset(stream));
    }
    return size;
}

static void close_job(struct worker *worker, size_t slot)
{
    struct splitting *all = worker->all;
    struct job *job = all->jobs.items[slot];
    all->jobs.items[slot] = NULL;
    begin_step(all, job);
    bool is_concluded = job->has_failed || reading_conclude(&job->reading, &worker->error);
    if (!is_concluded)
        note_failure(worker, job);
    report_bytes(all, size_of_sources(&job->reading) - job->bytes_reported);
    if (!job->has_failed && is_concluded && all->sink->finish) {
        pthread_mutex_lock(&all->finishing);
        all->sink->finish(all->sink->context, job->index, &job->reading.summary);
        pthread_mutex_unlock(&all->finishing);
    }
    chunk_queue_destroy(&all->pool, &job->unordered);
    chunk_queue_destroy(&all->pool, &job->ready);
    reading_close(&job->reading, all->inputs[job->index]);
    free(job);
    pthread_mutex_lock(&all->lock);
    all->job_count--;
    pthread_cond_broadcast(&all->changed);
}

static void advance_source(struct job *job, struct chunk *chunk, bool is_short)
{
    struct source *source = &job->reading.sources.items[job->source];
    source->offset += chunk->size;
    chunk->ends_file = is_short || source->offset == source->end;
    job->source += chunk->ends_file;
    chunk->ends_trace = job->source == job->reading.sources.count;
}

static struct chunk *create_chunk_at(struct splitting *all, struct chunk place)
{
    struct chunk *chunk = chunk_create(&all->pool);
    place.memory = chunk->memory;
    place.data = chunk->data;
    *chunk = place;
    return chunk;
}

// `taken` counts the chunk's bytes as they are stored.
static void end_reading(struct worker *worker, struct job *job, struct chunk *chunk, uint64_t taken, bool is_read)
{
    report_bytes(worker->all, taken);
    if (is_read && job->reading.format->parse)
        job->reading.format->parse(chunk);
    end_step(worker, job, is_read);
    job->bytes_reported += taken;
    chunk_queue_push(&job->unordered, chunk);
}

static void read_from_file(struct worker *worker, struct job *job, struct chunk place)
{
    place.file = job->reading.sources.items[job->source].stream;
    advance_source(job, &place, false);
    begin_step(worker->all, job);
    struct chunk *chunk = create_chunk_at(worker->all, place);
    end_reading(worker, job, chunk, chunk->size,
                input_stream_read_at(chunk->file, chunk->data, chunk->size, chunk->offset, &worker->error));
}

static void read_from_stream(struct worker *worker, struct job *job, struct chunk place)
{
    struct splitting *all = worker->all;
    struct input_stream *stream = job->reading.sources.items[job->source].stream;
    job->is_reading_stream = true;
    begin_step(all, job);
    struct chunk *chunk = create_chunk_at(all, place);
    uint64_t before = input_stream_source_offset(stream);
    bool is_read = input_stream_read(stream, chunk->data, place.size, &chunk->size, &worker->error);
    uint64_t taken = input_stream_source_offset(stream) - before;
    // Another thread can read on while this one parses.
    pthread_mutex_lock(&all->lock);
    advance_source(job, chunk, chunk->size < place.size);
    job->is_reading_stream = false;
    job->has_failed |= !is_read;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    end_reading(worker, job, chunk, taken, is_read);
}

static void read_chunk(struct worker *worker, struct job *job)
{
    const struct source *source = &job->reading.sources.items[job->source];
    struct chunk place = {.index = job->chunks_read++,
                          .reader = worker->thread,
                          .size = MIN(worker->all->pool.chunk_size, source->end - source->offset),
                          .offset = source->offset};
    (input_stream_is_plain_file(source->stream) ? read_from_file : read_from_stream)(worker, job, place);
}

static void order_chunk(struct worker *worker, struct job *job, struct chunk *chunk)
{
    struct chunk_queue ready = {0};
    bool ends_trace = chunk->ends_trace;
    job->is_ordering = true;
    begin_step(worker->all, job);
    end_step(worker, job, job->reading.format->order(&job->reading, &chunk, &ready, &worker->error));
    job->is_ordering = false;
    while (ready.first)
        chunk_queue_push(&job->ready, chunk_queue_take(&ready, NULL));
    if (chunk) {
        chunk_queue_push(&job->unordered, chunk);
        return;
    }
    job->chunks_ordered++;
    job->is_ordered = ends_trace;
}

static void deliver_chunk(struct worker *worker, struct job *job, struct chunk *chunk)
{
    struct splitting *all = worker->all;
    begin_step(all, job);
    bool is_fetched = chunk_fetch(&all->pool, &job->reading.parking, chunk, &worker->error);
    if (is_fetched) {
        router_begin(worker->router, job->index, &job->reading.processes);
        job->reading.format->deliver(&job->reading, chunk, worker->router);
        router_end(worker->router);
    }
    chunk_destroy(&all->pool, chunk);
    end_step(worker, job, is_fetched);
}

static struct chunk *take_next_in_order(struct job *job)
{
    for (struct chunk *before = NULL, *chunk = job->unordered.first; chunk; before = chunk, chunk = chunk->next)
        if (chunk->index == job->chunks_ordered)
            return chunk_queue_take(&job->unordered, before);
    return NULL;
}

static struct chunk *take_own(struct job *job, int thread, size_t depth)
{
    struct chunk *before = NULL;
    for (struct chunk *chunk = job->ready.first; chunk && depth-- > 0; before = chunk, chunk = chunk->next)
        if (chunk->reader == thread || !chunk->memory)
            return chunk_queue_take(&job->ready, before);
    return NULL;
}

// Takes one step of the job in a slot, if any can be taken.
static bool work_on(struct worker *worker, size_t slot)
{
    struct splitting *all = worker->all;
    struct job *job = all->jobs.items[slot];
    if (!job)
        return false;
    if (!job->steps_running && (job->has_failed || (job->is_ordered && !job->ready.count))) {
        close_job(worker, slot);
        return true;
    }
    if (job->has_failed || !job->is_open)
        return false;
    size_t window = CHUNKS_PER_THREAD * (all->jobs.count + all->job_count - 1) / all->job_count;
    struct chunk *chunk = job->is_ordering || job->ready.count >= window ? NULL : take_next_in_order(job);
    if (chunk) {
        order_chunk(worker, job, chunk);
        return true;
    }
    bool has_room = job->chunks_read - job->chunks_ordered + job->ready.count < window;
    bool can_read = has_room && !job->is_reading_stream && job->source < job->reading.sources.count;
    // Reading a stream is the one step that cannot be shared, so it must not wait while there are threads to spare.
    bool must_read = can_read && all->jobs.count > all->job_count &&
                     !input_stream_is_plain_file(job->reading.sources.items[job->source].stream);
    if (!must_read)
        chunk = take_own(job, worker->thread, window);
    if (!chunk && !can_read)
        chunk = chunk_queue_take(&job->ready, NULL);
    if (chunk)
        deliver_chunk(worker, job, chunk);
    else if (can_read)
        read_chunk(worker, job);
    return chunk || can_read;
}

static void work(struct splitting *all, int thread)
{
    struct worker worker = {all, thread, router_create(all->wanted, all->options, all->sink, thread), {{0}}};
    size_t slots = all->jobs.count;
    pthread_mutex_lock(&all->lock);
    while (true) {
        bool can_open = all->next_input < all->input_count && !all->failure.failed;
        if (can_open && !all->jobs.items[thread]) {
            open_job(&worker);
            continue;
        }
        if (!all->job_count)
            break;
        size_t tried = 0;
        while (tried < slots && !work_on(&worker, ((size_t)thread + tried) % slots))
            tried++;
        if (tried == slots)
            pthread_cond_wait(&all->changed, &all->lock);
    }
    pthread_mutex_unlock(&all->lock);
    router_destroy(worker.router);
}

bool split_traces(const struct split_input *inputs, size_t input_count, const struct wanted *wanted,
                  const struct split_options *options, const struct sample_sink *sink, struct error *error)
{
    size_t threads = (size_t)options->threads;
    size_t chunk_size = threads >= MANY_THREADS ? LARGE_CHUNK : SMALL_CHUNK;
    struct splitting all = {
        .inputs = inputs,
        .input_count = input_count,
        .wanted = wanted,
        .options = options,
        .sink = sink,
        .pool = {PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, options->chunk_size ? options->chunk_size : chunk_size, NULL},
        .finishing = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .changed = PTHREAD_COND_INITIALIZER,
        .jobs = {allocate_zeroed(struct job *, threads), threads, threads},
    };
    if (threads == 1) {
        work(&all, 0);
    } else {
#pragma omp parallel num_threads(options->threads)
        work(&all, omp_get_thread_num());
    }
    vector_free(&all.jobs);
    chunk_pool_free(&all.pool);
    return earliest_error_check(&all.failure, error);
}

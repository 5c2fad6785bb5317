// perf.data. Its records are in the order of the processors' buffers, so a chunk is held back until no event that is
// earlier than its samples can still come: for a few of perf's rounds, or to the end if the trace has none.
#include <inttypes.h>

#include "base/decompressor.h"
#include "base/numbers.h"
#include "formats/perf/data_records.h"
#include "stages/split/data_layout.h"

enum { ROUNDS_OF_DELAY = 2, MEMORY_FOR_HELD_CHUNKS = 32 << 20, RECORD_HEADER_SIZE = sizeof(struct perf_event_header) };

// A walk through a run of records: those of a file, or those within its compressed records.
struct walk {
    struct chunk *chunk;
    size_t position;
    uint64_t skip;       // Bytes of a payload yet to come.
    struct buffer carry; // The start of a record that the last chunk cut.
    bool has_samples;
};

struct data_state {
    struct data_layout layout;
    struct walk outer, inner;
    struct decompressor *decompressor;
    struct cursor compressed; // What is left of the current compressed record.
    bool is_inflating;

    bool has_begun; // The events are all described.
    bool is_timed;
    bool has_seen_binary;
    uint64_t samples, latest_time, round_ends[ROUNDS_OF_DELAY];
    uint64_t horizon; // No event before it can still come.
    struct chunk_queue held;
    size_t held_in_memory;
    uint64_t lost_in_buffers, lost_in_total;
    bool ends_in_record, skips_rest;
};

static bool open_data(struct reading *reading, const char *path, struct error *error)
{
    struct data_state *state = allocate_zeroed(struct data_state, 1);
    reading->state = state;
    return data_layout_read(&state->layout, reading, path, error);
}

static bool check_events(const struct reading *reading, struct error *error)
{
    const struct perf_description *description = &((struct data_state *)reading->state)->layout.description;
    if (!description->attributes.count)
        return fail(error, "the trace ends or has records before it describes any event");
    return !wanted_count(reading->processes.files.wanted) || reading->options->addresses_only ||
           perf_check_has_branches(description, error);
}

static bool begin(struct reading *reading, struct error *error)
{
    struct data_state *state = reading->state;
    const struct perf_description *description = &state->layout.description;
    if (!description->attributes.count)
        return check_events(reading, error);
    state->has_begun = true;
    state->is_timed = perf_records_are_timed(description);
    if (!(description->attributes.items[0].sample_type & PERF_SAMPLE_TID))
        processes_keep_everyone(&reading->processes, false);
    return true;
}

static uint64_t time_of_sample(const struct data_state *state, struct bytes record)
{
    if (!state->is_timed)
        return state->samples;
    size_t offset = perf_sample_time_offset(&state->layout.description, record);
    return offset && offset + sizeof(uint64_t) <= record.size ? trace_word(record.data + offset, 0) : 0;
}

static bool follow_event(struct reading *reading, struct bytes record, struct error *error)
{
    struct data_state *state = reading->state;
    struct trace_event event;
    if (!perf_read_event(&state->layout.description, record, &event))
        return fail(error, "a damaged record of type %" PRIu32, perf_record_header(record.data).type);
    if (!state->is_timed)
        event.time = state->samples;
    const struct wanted *wanted = reading->processes.files.wanted;
    if (state->layout.awaits_features && !state->has_seen_binary && event.kind == EVENT_MAP &&
        wanted_count(wanted) == 1)
        state->has_seen_binary = match_takes_samples(wanted_match(wanted, event.text, event.build_id));
    processes_add(&reading->processes, &event);
    return true;
}

static void end_round(struct data_state *state)
{
    // Each file of a folder has rounds of its own.
    if (!state->layout.header.is_folder)
        state->horizon = state->round_ends[0];
    memmove(state->round_ends, state->round_ends + 1, sizeof state->round_ends - sizeof *state->round_ends);
    state->round_ends[ROUNDS_OF_DELAY - 1] = state->latest_time;
}

static bool start_inflating(struct data_state *state, const struct walk *walk, struct bytes record, struct error *error)
{
    if (walk == &state->inner)
        return fail(error, "a compressed record within another");
    state->compressed = perf_record_compressed_data(record);
    state->is_inflating = true;
    if (!state->decompressor)
        state->decompressor = decompressor_create(COMPRESSION_ZSTD);
    return !state->compressed.overrun || fail(error, "a damaged compressed record");
}

// For all records but samples.
static bool follow_record(struct reading *reading, struct walk *walk, struct bytes record, struct error *error)
{
    struct data_state *state = reading->state;
    uint32_t type = perf_record_header(record.data).type;
    walk->skip = perf_record_payload_size(record);
    if (perf_record_is_event(type))
        return (state->has_begun || begin(reading, error)) && follow_event(reading, record, error);
    if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
        return start_inflating(state, walk, record, error);
    if (type == RECORD_FINISHED_ROUND)
        end_round(state);
    else if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        add_count(type == PERF_RECORD_LOST ? &state->lost_in_buffers : &state->lost_in_total,
                  perf_record_lost_count(record));
    if (!perf_record_describes(type))
        return true;
    if (type == RECORD_ATTRIBUTE && state->samples)
        return fail(error, "an event is described after the first sample");
    bool is_read = perf_read_describing_record(&state->layout.description, record, error);
    data_layout_share_build_ids(&state->layout, reading);
    return is_read;
}

// Stops at the end of the whole records, or in a file after a compressed one.
static bool walk_records(struct reading *reading, struct walk *walk, struct error *error)
{
    struct data_state *state = reading->state;
    struct chunk *chunk = walk->chunk;
    while (!state->skips_rest && (walk == &state->inner || !state->is_inflating)) {
        size_t skipped = MIN(walk->skip, chunk->size - walk->position);
        walk->skip -= skipped;
        walk->position += skipped;
        if (chunk->size - walk->position < RECORD_HEADER_SIZE)
            break;
        struct perf_event_header header = perf_record_header(chunk->data + walk->position);
        struct bytes record = {chunk->data + walk->position, header.size};
        if (record.size > chunk->size - walk->position)
            break;
        if (record.size < RECORD_HEADER_SIZE) {
            // A recorder that was killed may leave zeros.
            state->skips_rest = state->ends_in_record = !header.type && !state->layout.header.data.size;
            return state->skips_rest || fail(error, "a damaged record of size %zu", record.size);
        }
        if (header.type == PERF_RECORD_SAMPLE) {
            if (!state->samples && !((state->has_begun || begin(reading, error)) && check_events(reading, error)))
                return false;
            if (!walk->has_samples) {
                walk->has_samples = true;
                chunk->first_sample = state->samples;
                chunk->middle_start = walk->position;
            }
            uint64_t time = time_of_sample(state, record);
            chunk->latest_time = MAX(chunk->latest_time, time);
            state->latest_time = MAX(state->latest_time, time);
            state->samples++;
        } else if (!follow_record(reading, walk, record, error)) {
            return false;
        }
        walk->position += record.size;
    }
    return true;
}

static void enter_chunk(struct walk *walk, struct chunk *chunk)
{
    chunk->data -= walk->carry.count;
    chunk->offset -= walk->carry.count;
    chunk->size += walk->carry.count;
    if (walk->carry.count)
        memcpy(chunk->data, walk->carry.items, walk->carry.count);
    walk->carry.count = walk->position = 0;
    walk->chunk = chunk;
    walk->has_samples = false;
}

// Holds the chunk's records from its first sample on.
static bool leave_chunk(struct reading *reading, struct walk *walk, struct error *error)
{
    struct data_state *state = reading->state;
    struct chunk *chunk = walk->chunk;
    walk->chunk = NULL;
    if (!state->skips_rest)
        buffer_put(&walk->carry, chunk->data + walk->position, chunk->size - walk->position);
    if (!walk->has_samples) {
        chunk_destroy(reading->pool, chunk);
        return true;
    }
    chunk->data += chunk->middle_start;
    chunk->offset += chunk->middle_start;
    chunk->size = walk->position - chunk->middle_start;
    chunk_queue_push(&state->held, chunk);
    if (state->held_in_memory * reading->pool->chunk_size >= MEMORY_FOR_HELD_CHUNKS)
        return chunk_park(reading->pool, &reading->parking, chunk, error);
    state->held_in_memory++;
    return true;
}

// Goes on until the compressed record is used up, or a chunk is full.
static bool inflate_records(struct reading *reading, struct error *error)
{
    struct data_state *state = reading->state;
    struct walk *walk = &state->inner;
    if (!walk->chunk) {
        enter_chunk(walk, chunk_create(reading->pool));
        walk->chunk->reader = state->outer.chunk->reader;
    }
    size_t room = reading->pool->chunk_size - MIN(walk->chunk->size, reading->pool->chunk_size - 1);
    size_t produced = 0;
    if (!decompressor_run(state->decompressor, &state->compressed, walk->chunk->data + walk->chunk->size, room,
                          &produced, error))
        return false;
    walk->chunk->size += produced;
    state->is_inflating = produced == room;
    return walk_records(reading, walk, error) && (!state->is_inflating || leave_chunk(reading, walk, error));
}

static bool end_file(struct reading *reading, struct error *error)
{
    struct data_state *state = reading->state;
    if (state->inner.chunk && !leave_chunk(reading, &state->inner, error))
        return false;
    state->ends_in_record |= state->outer.carry.count || state->inner.carry.count || state->outer.skip;
    state->outer.carry.count = state->inner.carry.count = state->outer.skip = state->inner.skip = 0;
    state->skips_rest = false;
    decompressor_destroy(state->decompressor);
    state->decompressor = NULL;
    return true;
}

// Until a stream has told its build ids, only a name says which file is which. That is risked for one wanted binary
// whose name has been seen, and checked in the end.
static void release_chunks(struct reading *reading, bool has_ended, struct chunk_queue *ready)
{
    struct data_state *state = reading->state;
    if (state->layout.awaits_features && !state->has_seen_binary && wanted_count(reading->processes.files.wanted))
        return;
    uint64_t horizon = state->is_timed ? state->horizon : state->samples;
    if (has_ended)
        horizon = UINT64_MAX;
    if (!horizon)
        return;
    processes_settle(&reading->processes, horizon);
    while (state->held.first && state->held.first->latest_time <= horizon) {
        state->held_in_memory -= state->held.first->memory != NULL;
        chunk_queue_push(ready, chunk_queue_take(&state->held, NULL));
    }
}

static bool order_data(struct reading *reading, struct chunk **given, struct chunk_queue *ready, struct error *error)
{
    struct data_state *state = reading->state;
    struct walk *walk = &state->outer;
    if (!walk->chunk)
        enter_chunk(walk, *given);
    do {
        bool is_walked = state->is_inflating || walk_records(reading, walk, error);
        if (is_walked && !state->is_inflating)
            break;
        if (!is_walked || !inflate_records(reading, error))
            return fail_in(error, "%s offset %" PRIu64, is_walked ? "before" : "at",
                           walk->chunk->offset + walk->position);
        if (state->is_inflating) {
            release_chunks(reading, false, ready);
            return true;
        }
    } while (true);
    bool ends_file = walk->chunk->ends_file;
    bool ends_trace = walk->chunk->ends_trace;
    *given = NULL;
    if (!leave_chunk(reading, walk, error) || (ends_file && !end_file(reading, error)))
        return false;
    if (ends_trace && state->layout.awaits_features && !data_layout_read_late_features(&state->layout, reading, error))
        return false;
    release_chunks(reading, ends_trace, ready);
    return true;
}

// A parked chunk is read twice, and may have changed in between.
static void deliver_data(const struct reading *reading, const struct chunk *chunk, struct router *router)
{
    const struct data_state *state = reading->state;
    uint64_t index = chunk->first_sample;
    for (size_t position = 0; chunk->size - position >= RECORD_HEADER_SIZE;) {
        struct perf_event_header header = perf_record_header(chunk->data + position);
        struct bytes record = {chunk->data + position, header.size};
        if (record.size < RECORD_HEADER_SIZE || record.size > chunk->size - position)
            return;
        position += record.size;
        if (header.type != PERF_RECORD_SAMPLE) {
            position += MIN(perf_record_payload_size(record), chunk->size - position);
            continue;
        }
        struct trace_sample sample;
        perf_read_sample(&state->layout.description, record, chunk->data, &sample);
        if (!state->is_timed)
            sample.time = index++;
        router_take(router, &sample, chunk->data);
    }
}

static void warn_of_ending(const struct data_state *state, struct trace_summary *summary)
{
    const struct data_layout *layout = &state->layout;
    const char *problem = NULL;
    if (!layout->header.is_pipe && !layout->header.data.size)
        problem = "the recorder did not finish the file; every whole record was read, but there are no build ids";
    else if (layout->is_cut || state->ends_in_record)
        problem = "the file is cut short; every whole record was read";
    else if (layout->lacks_features)
        problem = "the sections after the records are cut short or damaged; build ids may be missing";
    if (problem)
        warnings_add(&summary->warnings, "%s: %s", summary->name, problem);
}

static bool conclude_data(struct reading *reading, struct error *error)
{
    const struct data_state *state = reading->state;
    const struct perf_description *description = &state->layout.description;
    struct trace_summary *summary = &reading->summary;
    for (size_t i = 0; i < description->attributes.count; i++)
        vector_push(&summary->events, perf_attribute_name(&description->attributes.items[i], &summary->texts));
    if (description->architecture)
        summary->architecture =
            arena_text(&summary->texts, description->architecture, strlen(description->architecture));
    // Newer versions of perf repeat at the end, as totals, what the kernel reported along the way.
    summary->lost_samples = MAX(state->lost_in_buffers, state->lost_in_total);
    warn_of_ending(state, summary);
    return check_events(reading, error);
}

static void close_data(struct reading *reading)
{
    struct data_state *state = reading->state;
    perf_description_free(&state->layout.description);
    decompressor_destroy(state->decompressor);
    chunk_destroy(reading->pool, state->inner.chunk);
    chunk_queue_destroy(reading->pool, &state->held);
    buffer_free(&state->outer.carry);
    buffer_free(&state->inner.carry);
    free(state);
}

const struct trace_format PERF_DATA_FORMAT = {open_data, NULL, order_data, deliver_data, conclude_data, close_data};

// One trace while it is read. Every chunk goes through three steps:
//
//     read      on any thread, or on one at a time for a stream; text is also parsed
//     order     on one thread at a time, in the order of the trace: finds records, and follows the processes
//     deliver   on any thread, once the mappings at the times of its samples are known
#pragma once

#include "stages/split/chunks.h"
#include "stages/split/router.h"

// The bytes of one file that hold samples.
struct source {
    struct input_stream *stream;
    uint64_t offset, end; // What is left to read. The end of a stream may be unknown: UINT64_MAX.
};

static inline struct source source_of(struct input_stream *stream)
{
    return (struct source){stream, 0, input_stream_is_plain_file(stream) ? input_stream_file_size(stream) : UINT64_MAX};
}

struct reading {
    const struct split_options *options;
    struct chunk_pool *pool;
    const struct trace_format *format;
    void *state; // The format's own.
    VECTOR(struct source) sources;
    struct trace_summary summary;
    struct processes processes;
    struct parking parking;
};

// No message needs to name the trace.
struct trace_format {
    // The one source is the whole file at first. It may be narrowed, and others added.
    bool (*open)(struct reading *reading, const char *path, struct error *error);
    // May be null. Runs on the thread that read the chunk.
    void (*parse)(struct chunk *chunk);
    // Takes the chunk over and sets it to null, or leaves it to be called with again. Adds to `ready` what can now
    // be delivered: everything, after the chunk that ends the trace.
    bool (*order)(struct reading *reading, struct chunk **chunk, struct chunk_queue *ready, struct error *error);
    void (*deliver)(const struct reading *reading, const struct chunk *chunk, struct router *router);
    // After the last delivery.
    bool (*conclude)(struct reading *reading, struct error *error);
    void (*close)(struct reading *reading);
};

extern const struct trace_format PERF_DATA_FORMAT, PERF_SCRIPT_FORMAT;

// `reading` must be zero but for `options` and `pool`, and must be closed even after a failure.
bool reading_open(struct reading *reading, struct split_input input, const struct wanted *wanted, struct error *error);
bool reading_conclude(struct reading *reading, struct error *error);
void reading_close(struct reading *reading, struct split_input input);
// Puts the trace's name before a message that lacks it.
void reading_locate(const struct reading *reading, struct error *error);

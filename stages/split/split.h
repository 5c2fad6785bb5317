// Cuts traces into chunks of whole samples, follows each process's mappings, and hands the samples of each wanted
// binary to a sink, in that binary's own addresses. Threads work on several chunks of a trace, and on several traces.
#pragma once

#include "base/input_stream.h"
#include "formats/counts/counts.h"
#include "stages/split/trace_summary.h"

struct branch {
    uint64_t from, to;
};

// An address that is not within a mapping of the binary is ADDRESS_OUTSIDE. One that is may still not be code.
struct sample {
    const struct branch *branches;       // Newest first, without those that have both ends outside.
    const uint64_t *chain;               // Leaf first, then return addresses.
    uint32_t branch_count, chain_length; // Branches are absent only if addresses alone were asked for.
    uint64_t address;                    // Where the sample was taken.
    uint64_t weight;                     // How many samples this stands for; at least 1.
};

// Samples of one trace that each have an end of a branch (or else the address) within one binary. A sample that
// touches several binaries is in a batch of each. A batch fits the first-level cache, and is good during the call.
struct sample_batch {
    size_t trace;
    uint32_t binary;
    const struct sample *samples;
    size_t sample_count;
};

struct sample_sink {
    // Called from all threads at once; `thread` is below the number of threads.
    void (*take)(void *context, int thread, const struct sample_batch *batch);
    // May be null. Called once for each trace that was read to its end, after its last batch, and never twice at
    // once. It may keep the summary, by copying the struct and zeroing the original.
    void (*finish)(void *context, size_t trace, struct trace_summary *summary);
    void *context;
};

// perf.data, the folder that `perf record --threads` writes, or perf script text.
struct split_input {
    const char *path;
    struct input_stream *stream; // Null, or `path` already opened and not yet read. The caller closes it.
};

struct split_options {
    int threads; // With 1, no thread is started: the call may come from a parallel loop.
    bool has_pid;
    int32_t pid;                  // Take only this process's samples.
    bool addresses_only;          // Take each sample's address, and neither branches nor chain.
    bool skip_other_builds;       // Else a trace that maps only another build of the one wanted binary is refused.
    bool list_mappings;           // Fill the summary's `mappings`.
    size_t chunk_size;            // Zero for the fastest. It never changes the result.
    _Atomic uint64_t *bytes_read; // May be null. Grows by the bytes taken from files, before decompression.
};

// With no wanted binary, it only makes the summaries. After a failure the sink may have seen part of a trace.
bool split_traces(const struct split_input *inputs, size_t input_count, const struct wanted *wanted,
                  const struct split_options *options, const struct sample_sink *sink, struct error *error);

// Whether `path` is a folder that `perf record --threads` wrote, and so one trace.
bool split_is_trace_folder(const char *path);

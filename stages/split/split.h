// Cuts traces into chunks of whole samples, follows each process's mappings, and hands the samples to a sink on the
// thread that parsed them.
#pragma once

#include "base/error.h"
#include "stages/program/program.h"

// As in perf.data, so that samples can point into the file's bytes.
struct branch_entry {
    uint64_t from, to, flags;
};

// Where the code of one wanted binary is mapped: a run-time address in [start, end) plus `bias` is the binary's own.
struct window {
    uint64_t start, end, bias;
    uint32_t binary; // An index into the wanted binaries.
};

struct sample {
    const struct branch_entry *branches; // Newest first.
    const uint64_t *chain;               // Run-time addresses, leaf first, without perf's context markers.
    uint32_t branch_count, chain_length;
    uint64_t address;
    uint64_t weight; // How many samples this stands for.
};

// Samples of one trace that share their windows. Everything is good only during the call.
struct sample_batch {
    size_t trace;
    const struct window *windows; // Sorted; none if the process maps no wanted binary.
    size_t window_count;
    const struct sample *samples;
    size_t sample_count;
    bool has_chains;
};

struct sample_sink {
    // Called from all threads at once; `thread` is below the number of threads.
    void (*take)(void *context, int thread, const struct sample_batch *batch);
    void *context;
};

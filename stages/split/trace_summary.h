// What reading one trace found, apart from its samples.
#pragma once

#include "base/arena.h"
#include "stages/split/wanted.h"

// Why a sample reached no sink, or that it did. Of its fates in several binaries, the last in this order counts.
enum sample_fate {
    SPLIT_DROP_OTHER_PROCESS, // Not the pid asked for.
    SPLIT_DROP_NO_BRANCHES,
    SPLIT_DROP_OTHER_CODE, // It touches no wanted binary.
    SPLIT_DROP_MISFIT,     // It lies in a file of a wanted name, but its branches are not that binary's.
    SPLIT_DROP_DAMAGED,
    SPLIT_DROP_COUNT,
    SPLIT_DELIVERED,
};

struct mapped_file {
    const char *path;
    struct bytes build_id; // Empty if the trace has none for it.
    struct match match;
    uint64_t samples; // Those taken at an address in this file.
};

struct trace_process {
    int32_t pid;
    const char *name; // Empty if unknown.
    uint64_t samples;
};

struct listed_mapping {
    const char *path;
    uint64_t address;
};

// Sample figures include weights: `samples` is `delivered` plus the sum of `dropped`.
struct trace_summary {
    const char *name;
    bool is_text;
    uint64_t samples, branches;
    uint64_t delivered; // Samples that were in at least one batch.
    uint64_t dropped[SPLIT_DROP_COUNT];
    uint64_t samples_with_chains;
    uint64_t lost_samples, lost_chunks; // What perf says it could not record.
    const char *architecture;           // Empty if unknown.
    VECTOR(const char *) events;
    VECTOR(struct mapped_file) files;       // The most sampled first.
    VECTOR(struct trace_process) processes; // Those with samples, by pid.
    VECTOR(struct listed_mapping) mappings; // In the order of the trace.
    struct warnings warnings;               // Each names the trace.
    struct arena texts;
};

void trace_summary_free(struct trace_summary *summary);
void trace_summary_sort_files(struct trace_summary *summary);

// For a trace of which nothing was delivered: the likely cause and its remedy, as a message that names the trace.
void trace_summary_explain_nothing(const struct trace_summary *summary, struct error *error);

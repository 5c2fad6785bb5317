// The side of `merge` and `show` that handles MemProf heap profiles.
#pragma once

#include "pipeline/steps/binary_options.h"
#include "pipeline/steps/profile_merging.h"

// All zeros is the default.
struct memprof_options {
    struct binary_options binary;
    int version; // Zero, or an enum memprof_version.
    enum tristate full_schema;
};

void declare_memprof_show_options(struct option_set *set, struct memprof_options *options);
void declare_memprof_merge_options(struct option_set *set, struct memprof_options *options);

// Whether a command is for the functions below, given its first input, which may have failed to load.
bool memprof_applies(const struct memprof_options *options, const struct profile_file *first);

struct memprof_job {
    const input_list *inputs;
    struct profile_file *first; // The first input if that is loaded already, and else zeros. It is left empty.
    enum failure_mode failure_mode;
    const char *output_path;
    bool as_yaml;
};

bool memprof_merge(struct run *run, struct memprof_options *options, const struct memprof_job *job);
// Prints YAML, and leaves `file` empty.
bool memprof_show(struct run *run, struct memprof_options *options, struct profile_file *file, const char *output_path);

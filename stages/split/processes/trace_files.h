// The files that one trace maps, and which wanted binary each of them is.
#pragma once

#include "base/map.h"
#include "formats/perf/trace.h"
#include "stages/split/trace_summary.h"

struct trace_file {
    struct mapped_file listed;
    uint64_t path_hash;
    bool is_anonymous;
    bool is_assumed;                     // The trace does not map it; the binary was taken to be at its own addresses.
    uint64_t fitting, misfitting, taken; // Samples with branches in it.
};

struct known_build_id {
    struct bytes id;
    bool has_rivals; // Other builds were at the same path, as happens with containers.
};

// Set the first two, and zero the rest.
struct trace_files {
    const struct wanted *wanted;
    struct arena *texts;
    MAP(uint64_t, struct trace_file *) files;
    MAP(uint64_t, struct known_build_id) build_ids; // By path.
};

// Notes an entry of the trace's table of build ids.
void trace_files_add_build_id(struct trace_files *files, const char *path, struct bytes id);
// Adds the file if it is new. `build_id` is the one in the mmap record, if any.
struct trace_file *trace_files_find(struct trace_files *files, const char *path, struct bytes build_id);

// Fills the summary's files. Fails if the samples show that the trace is of another build than the one wanted.
bool trace_files_conclude(struct trace_files *files, bool skip_other_builds, struct trace_summary *summary,
                          struct error *error);
void trace_files_free(struct trace_files *files);

// The state folder, which keeps the counts of each input from one run to the next. An entry is one file that appears
// by rename and says all that it depends on, so runs need no lock, and a kill leaves nothing to repair.
#pragma once

#include "pipeline/batch/catalog.h"
#include "pipeline/batch/trace_record.h"

// One input and its counts for each of the record's parts.
struct trace_counts {
    struct trace_record record;
    VECTOR(struct counts) counts;
    struct buffer storage; // For the texts of a record that was loaded.
};

void trace_counts_free(struct trace_counts *counted);

struct state;

// Fails if it cannot be written to. It may exist.
bool state_folder_create(const char *folder, struct error *error);

// The catalog's binaries must stay open while entries are loaded and saved.
struct state *state_open(const char *folder, const struct catalog *catalog, const struct split_options *options);
void state_close(struct state *state);

// Both are safe on any thread. Loading fails, and leaves `counted` empty, unless the entry is whole and holds what
// reading the input would give now.
bool state_load(struct state *state, const char *path, struct trace_counts *counted);
bool state_save(struct state *state, const char *path, struct input_stamp stamp, const struct trace_counts *counted,
                struct error *error);

// Removes the entries of inputs that no longer exist, and what killed runs left half written.
void state_prune(const char *folder, const input_list *inputs, int threads);

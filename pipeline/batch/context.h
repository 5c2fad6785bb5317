// What the stages of `profmill batch`, or of one of its Slurm tasks, hand on to each other.
#pragma once

#include "pipeline/batch/catalog.h"
#include "pipeline/batch/folders.h"
#include "pipeline/batch/jobs.h"
#include "pipeline/batch/ledger.h"
#include "pipeline/batch/totals.h"

enum binary_status {
    BINARY_UNSEEN,     // No input has a sample of it.
    BINARY_NO_SAMPLES, // None that a profile can use.
    BINARY_FAILED,
    BINARY_REJECTED, // By a gate.
    BINARY_PUBLISHED,
};

struct binary_outcome {
    enum binary_status status;
    struct counts_use use;
    bool has_kept_counts; // In the folder of --keep-counts.
    json_t *report;       // Its object in report.json; null if it is unseen.
};

// Set `run` and `request`, and zero the rest.
struct batch {
    struct run *run;
    const struct batch_request *request;
    struct output_folder output_folder; // A task does not open it.
    const char *staging;                // The folder in which outputs wait.
    struct catalog catalog;
    input_list inputs;

    job_list unread;     // The inputs that are yet to be counted, with their sizes.
    struct state *state; // Null unless a state folder is open.
    struct ledger ledger;
    // These three are by binary.
    struct total *totals;
    input_list *counts_files; // What the counting tasks of a cluster leave in place of the totals.
    struct binary_outcome *outcomes;

    struct task_progress *task_progress; // In a task, this takes the place of the progress bar.
};

// Makes room for the results, once the catalog and the inputs are known.
bool batch_prepare(struct batch *batch);
void batch_free(struct batch *batch);

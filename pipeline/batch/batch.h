// One run of `profmill batch`, or one of its Slurm tasks.
#pragma once

#include "pipeline/batch/catalog.h"
#include "pipeline/batch/ledger.h"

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
    json_t *report; // Its object in report.json; null if it is unseen.
};

struct batch {
    struct run *run;
    const struct batch_request *request;
    const char *staging; // The folder in which outputs wait.
    struct catalog catalog;
    input_list inputs;
    struct ledger ledger;
    struct binary_outcome *outcomes; // By binary.
};

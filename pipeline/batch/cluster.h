// A batch as Slurm tasks: some that each count a share of the inputs, and then one for each binary with samples. A
// task is this program with the same options, and a file in the staging folder that lists its binaries and inputs.
#pragma once

#include "pipeline/batch/batch.h"

enum task_kind { TASK_COUNT, TASK_GENERATE };
#define TASK_KIND_NAMES "counting|generating"

// Fills the ledger and the outcomes, as read_inputs and generate_all do on one machine.
bool run_on_cluster(struct batch *batch);

// `batch` is empty but for its run and request.
bool run_task(struct batch *batch);

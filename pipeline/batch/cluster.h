// A batch as Slurm tasks: some that each count a share of the inputs, and then one for each binary with samples. A
// task is this program with the same options, and a file in the staging folder that lists its binaries and inputs.
#pragma once

#include "pipeline/batch/context.h"

// Fills the ledger and the lists of counts files.
bool count_on_cluster(struct batch *batch);
// Sets the outcome of each binary that has counts files.
bool generate_on_cluster(struct batch *batch);

// `batch` is empty but for its run and request.
bool run_task(struct batch *batch);

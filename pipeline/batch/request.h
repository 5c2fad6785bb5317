// The options of `profmill batch`.
#pragma once

#include "pipeline/steps/counting.h"
#include "pipeline/steps/profile_making.h"
#include "pipeline/steps/profile_output.h"

enum gate { GATE_DENSITY, GATE_LINE_COVERAGE, GATE_OVERLAP, GATE_COUNT };

struct batch_request {
    text_list binary_paths, debug_directories;
    const char *output_folder, *state_folder, *counts_folder;
    struct counting_options counting;
    struct making_options making;
    struct output_options output;
    double minimums[GATE_COUNT]; // Not a number if the gate was not asked for.

    struct optional_number slurm_tasks;
    text_list sbatch_arguments;
    // Set in the command line of a Slurm task.
    const char *job_folder;
    int task_kind; // An enum task_kind.
    uint64_t task_index;
};

// The options of `profmill batch`.
#pragma once

#include "pipeline/steps/counting_options.h"
#include "pipeline/steps/making_options.h"

enum gate { GATE_DENSITY, GATE_LINE_COVERAGE, GATE_OVERLAP, GATE_COUNT };

enum task_kind { TASK_COUNT, TASK_GENERATE };
#define TASK_KIND_NAMES "counting|generating"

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
    const char *task_folder;
    int task_kind; // An enum task_kind.
    uint64_t task_index;
};

// `settings` is a batch_request.
void declare_batch_options(struct option_set *options, void *settings);
bool batch_check_usage(const struct batch_request *request, struct error *error);

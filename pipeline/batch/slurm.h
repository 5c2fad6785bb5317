// Runs tasks as Slurm job arrays. A task is done when its answer file exists, whatever Slurm says of it, so one that
// crashed, was cancelled or lost its node is simply submitted again.
#pragma once

#include "pipeline/batch/jobs.h"
#include "pipeline/cli/options.h"

struct task_set {
    const char *folder; // Shared with the nodes. Slurm knows the jobs by its name.
    const char *kind;   // Starts the names of the tasks' files.
};

// FOLDER/KIND-INDEX.ENDING, to be freed.
char *task_path(struct task_set set, size_t index, const char *ending);
char *task_answer_path(struct task_set set, size_t index);

struct task_array {
    struct task_set set;
    const job_list *tasks; // In order of index.
    // The program and its arguments. A task gets `--task-index=INDEX` after the first two.
    const text_list *command;
    const text_list *sbatch_arguments;
};

// Waits until each task has answered or has used up its attempts. Fails only if Slurm does. A signal that would end
// the process cancels the tasks first.
bool slurm_run(const struct task_array *array, struct warnings *warnings, struct error *error);
// Fails with the last words of a task that has not answered.
bool task_check(struct task_set set, size_t index, struct error *error);
// Cancels the jobs of the folder, if it has any.
void slurm_cancel(const char *folder);

// For a task to tell how far it is.
struct task_progress {
    struct task_set set;
    size_t index;
    _Atomic double next_time;
};

// Cheap, and safe on any thread.
void task_show_share(struct task_progress *progress, double share);

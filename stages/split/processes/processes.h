// The history of a trace's processes: what each had mapped at any time. One thread at a time adds events, in any
// order, and settles them once nothing earlier can come. Any thread may ask about a time that is settled.
// Where a trace has no clock, the time is the number of samples that came before.
#pragma once

#include <pthread.h>

#include "stages/split/processes/placement.h"
#include "stages/split/split.h"

struct version {
    uint64_t time;
    const struct space *space;
    struct process *owner; // If the id is a thread's.
    bool is_known;         // The trace tells of it.
    bool is_complete;      // Its fork or exec was seen, so it has inherited nothing unknown.
};

struct process {
    struct trace_process listed;
    bool has_exited;
    LIST(struct version) versions; // By time; the first is at 0.
};

struct processes {
    pthread_mutex_t lock; // Also guards the sample figures of processes, files and the summary.
    const struct split_options *options;
    struct trace_summary *summary;
    struct trace_files files;
    struct arena arena;
    MAP(int32_t, struct process *) by_pid;
    struct process *kernel, *everyone;
    bool keeps_everyone; // Samples may come without a pid, or with one that no event names.
    VECTOR(struct trace_event) pending;
    uint64_t earliest_pending, settled_time;
    uint64_t samples_of_unknown_threads;
    uint64_t late_mappings; // Of wanted binaries, that came when their time was long settled.
};

// How the samples of one pid see memory from `since` to `until`, both included.
struct view {
    uint64_t since, until;
    struct process *process; // Null if the sample names none.
    const struct space *user, *kernel;
    const struct space *guessed; // Where to look for what `user` lacks.
    bool is_known;
};

void processes_init(struct processes *processes, const struct wanted *wanted, const struct split_options *options,
                    struct trace_summary *summary);
// Call it before any event, for a trace whose samples may not tell their process.
void processes_keep_everyone(struct processes *processes, bool assume_addresses);
void processes_add(struct processes *processes, const struct trace_event *event);
// Applies the events up to and including that time.
void processes_settle(struct processes *processes, uint64_t time);
// `until` holds only for times that were settled at the call.
struct view processes_view(struct processes *processes, int32_t pid, uint64_t time);
// Fills the summary's processes and files. Fails as trace_files_conclude does.
bool processes_conclude(struct processes *processes, struct error *error);
void processes_free(struct processes *processes);

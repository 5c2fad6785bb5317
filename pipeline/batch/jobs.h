// Shares out jobs of very different sizes: among threads, and among the tasks of a cluster.
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct job {
    size_t index; // The caller's.
    uint64_t size;
};

typedef VECTOR(struct job) job_list;

uint64_t jobs_total_size(const job_list *jobs);

// The larger first, and those of about one size shuffled. Traces that are neighbours by name or size are mostly of
// one binary, and threads that add to one binary at once each start a sum of their own.
void jobs_order(job_list *jobs);

// Runs the jobs side by side, in that order. Each gets threads of its own in proportion to its size, so that one huge
// job and ten thousand small ones both keep the machine busy.
void jobs_run(job_list *jobs, int threads, void (*work)(void *context, size_t index, int threads), void *context);

// Adds each job to one of the lists, so that their total sizes are about equal.
void jobs_deal(job_list *jobs, job_list *lists, size_t list_count);

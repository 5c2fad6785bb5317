#include "pipeline/batch/jobs.h"

#include <math.h>
#include <omp.h>

#include "base/sort.h"

static bool is_larger(const struct job *left, const struct job *right)
{
    return left->size > right->size;
}

DEFINE_SORT(sort_largest_first, struct job, is_larger)

// A job without a size, such as a pipe or an empty file, still needs its turn.
static uint64_t load_of(struct job job)
{
    return saturating_add(job.size, 1);
}

// Sizes within a quarter of each other mostly have one class.
static uint64_t size_class(struct job job)
{
    uint64_t highest_bit = UINT64_C(1) << 63 >> __builtin_clzll(load_of(job));
    return load_of(job) & (highest_bit | highest_bit >> 1 | highest_bit >> 2);
}

static bool runs_earlier(const struct job *left, const struct job *right)
{
    uint64_t left_class = size_class(*left);
    uint64_t right_class = size_class(*right);
    return left_class != right_class ? left_class > right_class : mix_bits(left->index) < mix_bits(right->index);
}

DEFINE_SORT(sort_for_running, struct job, runs_earlier)

void jobs_order(job_list *jobs)
{
    sort_for_running(jobs->items, jobs->count);
}

uint64_t jobs_total_size(const job_list *jobs)
{
    uint64_t total = 0;
    for (size_t i = 0; i < jobs->count; i++)
        add_count(&total, jobs->items[i].size);
    return total;
}

static double load_from(const job_list *jobs, size_t first)
{
    double load = 0;
    for (size_t i = first; i < jobs->count; i++)
        load += (double)load_of(jobs->items[i]);
    return load;
}

void jobs_run(job_list *jobs, int threads, void (*work)(void *context, size_t index, int threads), void *context)
{
    if (jobs->count <= 1) {
        if (jobs->count)
            work(context, jobs->items[0].index, threads);
        return;
    }
    jobs_order(jobs);
    double total_load = load_from(jobs, 0);
    // Jobs of one size, as a fleet's traces are, end together. Those of the last round then share the idle threads.
    size_t last_round = jobs->count - jobs->count % (size_t)threads;
    bool are_alike = load_of(vector_last(jobs)) > load_of(jobs->items[0]) / 2;
    double last_load = are_alike ? load_from(jobs, last_round) : total_load;
#pragma omp parallel for schedule(dynamic) num_threads(MIN((size_t)threads, jobs->count))
    for (size_t i = 0; i < jobs->count; i++) {
        double competing_load = i < last_round ? total_load : last_load;
        int share = (int)lround(threads * (double)load_of(jobs->items[i]) / competing_load);
        // Only a job with several threads may start a team of its own.
        omp_set_max_active_levels(omp_get_active_level() + (share > 1));
        work(context, jobs->items[i].index, MAX(share, 1));
    }
}

void jobs_deal(job_list *jobs, job_list *lists, size_t list_count)
{
    sort_largest_first(jobs->items, jobs->count);
    uint64_t *loads = allocate_zeroed(uint64_t, list_count);
    for (size_t i = 0; i < jobs->count; i++) {
        size_t lightest = 0;
        for (size_t list = 1; list < list_count; list++)
            if (loads[list] < loads[lightest])
                lightest = list;
        vector_push(&lists[lightest], jobs->items[i]);
        add_count(&loads[lightest], load_of(jobs->items[i]));
    }
    free(loads);
}

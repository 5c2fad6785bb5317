// A job in phases that is done once, by whichever threads come to need its result. Unlike a parallel loop, it can be
// begun by a thread that is already inside one, and joined by others at any moment.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct work_phase {
    // Runs alone, after the phase before has ended, and returns the number of items.
    size_t (*begin)(void *context);
    void (*run)(void *context, size_t item);
};

struct shared_work {
    const struct work_phase *phases;
    size_t phase_count;
    void *context;
    _Atomic bool is_over;

    pthread_mutex_t lock;
    pthread_cond_t phase_began;
    size_t begun_phases, item_count, next_item, running_items;
    bool has_helper;
    pthread_t helper;
};

void shared_work_init(struct shared_work *work, const struct work_phase *phases, size_t phase_count, void *context);
// Abandons the items that have not begun.
void shared_work_deinit(struct shared_work *work);

// Works until the job is done.
void shared_work_join(struct shared_work *work);
// Gives the job a thread of its own, if one can be had.
void shared_work_start(struct shared_work *work);

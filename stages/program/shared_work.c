#include "stages/program/shared_work.h"

void shared_work_init(struct shared_work *work, const struct work_phase *phases, size_t phase_count, void *context)
{
    *work = (struct shared_work){.phases = phases, .phase_count = phase_count, .context = context};
    pthread_mutex_init(&work->lock, NULL);
    pthread_cond_init(&work->phase_began, NULL);
}

void shared_work_deinit(struct shared_work *work)
{
    work->is_over = true;
    if (work->has_helper)
        pthread_join(work->helper, NULL);
    pthread_cond_destroy(&work->phase_began);
    pthread_mutex_destroy(&work->lock);
}

static void run_item(struct shared_work *work)
{
    const struct work_phase *phase = &work->phases[work->begun_phases - 1];
    size_t item = work->next_item++;
    work->running_items++;
    pthread_mutex_unlock(&work->lock);
    phase->run(work->context, item);
    pthread_mutex_lock(&work->lock);
    work->running_items--;
}

static void begin_next_phase(struct shared_work *work)
{
    if (work->begun_phases == work->phase_count) {
        work->is_over = true;
    } else {
        work->item_count = work->phases[work->begun_phases++].begin(work->context);
        work->next_item = 0;
    }
    pthread_cond_broadcast(&work->phase_began);
}

void shared_work_join(struct shared_work *work)
{
    if (work->is_over)
        return;
    pthread_mutex_lock(&work->lock);
    while (!work->is_over) {
        if (work->next_item < work->item_count)
            run_item(work);
        else if (work->running_items)
            pthread_cond_wait(&work->phase_began, &work->lock);
        else
            begin_next_phase(work);
    }
    pthread_mutex_unlock(&work->lock);
}

static void *help(void *work)
{
    shared_work_join(work);
    return NULL;
}

void shared_work_start(struct shared_work *work)
{
    if (!work->has_helper)
        work->has_helper = pthread_create(&work->helper, NULL, help, work) == 0;
}

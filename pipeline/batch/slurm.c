#include "pipeline/batch/slurm.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/input_stream.h"
#include "base/numbers.h"
#include "base/output_file.h"
#include "base/text_lines.h"
#include "pipeline/cli/process.h"
#include "pipeline/cli/progress.h"

enum {
    MOST_ATTEMPTS = 3,
    LARGEST_ARRAY = 1000, // Slurm's default for MaxArraySize allows no more.
    MOST_QUEUE_FAILURES = 20,
    MICROSECONDS = 1000000,
};

// Looks are frequent at first and rarer as the job goes on, to spare the controller and the file server.
static const double shortest_pause = 0.05, longest_pause = 2, pause_per_second = 0.02;
static const double pauses_per_queue_look = 10;
static const double share_interval = 2;

// No text of the user's is in here: paths and options come as arguments.
static const char script[] = "#!/bin/sh\n"
                             "index=$(($1 + SLURM_ARRAY_TASK_ID)) logs=$2 program=$3 command=$4\n"
                             "shift 4\n"
                             "\"$program\" \"$command\" --task-index=$index \"$@\" >\"$logs-$index.log\" 2>&1\n"
                             "status=$?\n"
                             "[ $status -le 1 ] || echo \"exit status $status\" >>\"$logs-$index.log\"\n"
                             "exit $status\n";

char *task_path(struct task_set set, size_t index, const char *ending)
{
    return text_format("%s/%s-%zu.%s", set.folder, set.kind, index, ending);
}

char *task_answer_path(struct task_set set, size_t index)
{
    return task_path(set, index, "answer");
}

static char *script_path(const char *folder)
{
    return text_format("%s/task.sh", folder);
}

static char *name_option(const char *option, const char *folder)
{
    return text_format("%s=%s", option, basename(folder) + strspn(basename(folder), "."));
}

static bool has_answered(struct task_set set, size_t index)
{
    char *path = task_answer_path(set, index);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

// `words` ends in null. The program's own complaints go to standard error.
static bool run_program(const char *const *words, bool *has_printed, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot run %s", words[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    int failure = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    *has_printed = false;
    for (char output[BUFSIZ]; read(ends[0], output, sizeof output) > 0;)
        *has_printed = true;
    close(ends[0]);
    if (failure)
        return fail(error, "cannot run %s, which --slurm needs: %s", words[0], strerror(failure));
    int status = 0;
    return (waitpid(child, &status, 0) == child && status == 0) || fail(error, "%s failed", words[0]);
}

void slurm_cancel(const char *folder)
{
    char *path = script_path(folder);
    char *name = name_option("--name", folder);
    bool has_printed = false;
    struct error ignored;
    if (access(path, F_OK) == 0)
        run_program((const char *[]){"scancel", name, NULL}, &has_printed, &ignored);
    free(name);
    free(path);
}

static bool look_at_queue(const char *folder, bool *has_jobs, struct error *error)
{
    char *name = name_option("--name", folder);
    bool looked =
        run_program((const char *[]){"squeue", "--all", "--noheader", "--format=%i", name, NULL}, has_jobs, error);
    free(name);
    return looked;
}

static bool submit(const struct task_array *array, const job_list *tasks, struct error *error)
{
    size_t first = tasks->items[0].index;
    struct buffer indexes = {0};
    for (size_t i = 0; i < tasks->count; i++)
        buffer_format(&indexes, "%s%zu", i ? "," : "--array=", tasks->items[i].index - first);
    char *own[] = {name_option("--job-name", array->set.folder), script_path(array->set.folder),
                   text_format("%zu", first), text_format("%s/%s", array->set.folder, array->set.kind)};
    text_list words = {0};
    vector_push(&words, "sbatch");
    vector_push(&words, "--output=/dev/null");
    // Slurm waits two minutes before it starts a requeued job.
    vector_push(&words, "--no-requeue");
    vector_append(&words, array->sbatch_arguments->items, array->sbatch_arguments->count);
    vector_push(&words, "--chdir=.");
    vector_push(&words, buffer_text(&indexes));
    vector_append(&words, (const void *)own, COUNT_OF(own));
    vector_append(&words, array->command->items, array->command->count);
    vector_push(&words, NULL);
    bool has_printed = false;
    bool submitted = run_program(words.items, &has_printed, error);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        free(own[i]);
    vector_free(&words);
    buffer_free(&indexes);
    return submitted;
}

void task_show_share(struct task_progress *progress, double share)
{
    double due = progress->next_time;
    double now = clock_seconds();
    if (now < due || !atomic_compare_exchange_strong(&progress->next_time, &due, now + share_interval))
        return;
    char *path = task_path(progress->set, progress->index, "share");
    char *text = text_format("%f\n", share);
    struct error ignored;
    output_file_write(path, &(struct bytes){(const uint8_t *)text, strlen(text)}, 1, &ignored);
    free(text);
    free(path);
}

// Empty if it cannot be read.
static struct buffer read_task_file(struct task_set set, size_t index, const char *ending)
{
    char *path = task_path(set, index, ending);
    struct buffer contents = {0};
    struct error ignored;
    input_file_read(path, &contents, &ignored);
    free(path);
    return contents;
}

static void explain_silence(struct task_set set, size_t index, struct error *error)
{
    struct buffer log = read_task_file(set, index, "log");
    struct text_lines lines = text_lines_over(buffer_bytes(&log));
    error_set(error, "it was cancelled, lost its node, or cannot reach %s", set.folder);
    for (struct bytes line; text_lines_next(&lines, &line);)
        error_set(error, "%.*s", (int)MIN(line.size, ERROR_CAPACITY), (const char *)line.data);
    buffer_free(&log);
}

bool task_check(struct task_set set, size_t index, struct error *error)
{
    if (has_answered(set, index))
        return true;
    explain_silence(set, index, error);
    return fail_in(error, "the Slurm task %s-%zu failed %d times", set.kind, index, MOST_ATTEMPTS);
}

struct waiting {
    const struct task_array *array;
    struct progress progress;
    uint64_t answered_size;
};

// NFS remembers for up to a minute that a file did not exist, unless its folder is opened again.
static void refresh_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        close(folder);
}

// Leaves the tasks that have not answered in the list.
static void look_at_files(struct waiting *waiting, job_list *tasks)
{
    refresh_folder(waiting->array->set.folder);
    double begun = 0;
    size_t left = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        struct job task = tasks->items[i];
        if (has_answered(waiting->array->set, task.index)) {
            waiting->answered_size += task.size;
            continue;
        }
        tasks->items[left++] = task;
        struct buffer text = read_task_file(waiting->array->set, task.index, "share");
        double share = strtod(buffer_text(&text), NULL);
        begun += (double)task.size * (share > 0 ? MIN(share, 1) : 0);
        buffer_free(&text);
    }
    tasks->count = left;
    waiting->progress.done = waiting->answered_size + (uint64_t)begun;
    progress_tick(&waiting->progress);
}

// Until all have answered, or Slurm has no job left that could.
static bool wait_for(struct waiting *waiting, job_list *tasks, struct error *error)
{
    double start = clock_seconds();
    double last_queue_look = start;
    int failures = 0;
    for (bool has_jobs = true; has_jobs && tasks->count && !process_is_asked_to_stop(); look_at_files(waiting, tasks)) {
        double pause = MIN(shortest_pause + (clock_seconds() - start) * pause_per_second, longest_pause);
        usleep((useconds_t)(pause * MICROSECONDS));
        if (clock_seconds() - last_queue_look < pause * pauses_per_queue_look)
            continue;
        failures = look_at_queue(waiting->array->set.folder, &has_jobs, error) ? 0 : failures + 1;
        if (failures == MOST_QUEUE_FAILURES)
            return false;
        has_jobs |= failures > 0;
        last_queue_look = clock_seconds();
    }
    return !process_is_asked_to_stop() || fail(error, "interrupted");
}

// For tasks that fit into one array.
static bool run_with_retries(struct waiting *waiting, job_list *tasks, struct warnings *warnings, struct error *error)
{
    struct task_set set = waiting->array->set;
    for (int attempt = 1; tasks->count && attempt <= MOST_ATTEMPTS; attempt++) {
        for (size_t i = 0; attempt > 1 && i < tasks->count; i++) {
            explain_silence(set, tasks->items[i].index, error);
            warnings_add(warnings, "the Slurm task %s-%zu was submitted again: %s", set.kind, tasks->items[i].index,
                         error->message);
        }
        if (!submit(waiting->array, tasks, error) || !wait_for(waiting, tasks, error))
            return false;
    }
    return true;
}

static bool run_all(const struct task_array *array, struct warnings *warnings, struct error *error)
{
    char *path = script_path(array->set.folder);
    bool done = output_file_write(path, &(struct bytes){(const uint8_t *)script, strlen(script)}, 1, error);
    free(path);
    struct waiting waiting = {.array = array};
    progress_start(&waiting.progress, array->set.kind, jobs_total_size(array->tasks), true);
    const struct job *all = array->tasks->items;
    for (size_t next = 0; done && next < array->tasks->count;) {
        job_list tasks = {0};
        for (size_t first = all[next].index; next < array->tasks->count && all[next].index - first < LARGEST_ARRAY;)
            vector_push(&tasks, all[next++]);
        done = run_with_retries(&waiting, &tasks, warnings, error);
        vector_free(&tasks);
    }
    progress_clear(&waiting.progress);
    return done;
}

bool slurm_run(const struct task_array *array, struct warnings *warnings, struct error *error)
{
    process_defer_stop();
    bool done = run_all(array, warnings, error);
    if (!done || process_is_asked_to_stop())
        slurm_cancel(array->set.folder);
    process_allow_stop();
    return done;
}

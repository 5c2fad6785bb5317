#include "stages/split/processes/processes.h"

#include <inttypes.h>

#include "base/sort.h"

static struct process *create_process(struct processes *processes, int32_t pid)
{
    struct process *process = arena_array(&processes->arena, struct process, 1);
    *process = (struct process){.listed = {.pid = pid, .name = ""}};
    list_insert(&processes->arena, &process->versions, 0, (struct version){0});
    return process;
}

static struct process *process_with(struct processes *processes, int32_t pid)
{
    if (pid == KERNEL_PID)
        return processes->kernel;
    struct process **process = map_value(&processes->by_pid, &pid);
    if (!*process)
        *process = create_process(processes, pid);
    return *process;
}

void processes_init(struct processes *processes, const struct wanted *wanted, const struct split_options *options,
                    struct trace_summary *summary)
{
    *processes = (struct processes){
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .options = options,
        .summary = summary,
        .files = {.wanted = wanted, .texts = &summary->texts},
    };
    processes->kernel = create_process(processes, KERNEL_PID);
    processes->everyone = create_process(processes, UNKNOWN_PID);
}

void processes_keep_everyone(struct processes *processes, bool assume_addresses)
{
    processes->keeps_everyone = true;
    if (!assume_addresses)
        return;
    struct placement placement = {processes->files.wanted, &processes->arena, true};
    const struct space *assumed = place_by_assumption(&placement, &processes->files);
    const struct mapping *first = space_first_wanted(assumed);
    struct process *owner = first && trace_address_is_kernel(first->start) ? processes->kernel : processes->everyone;
    owner->versions.items[0].space = assumed;
}

void processes_add(struct processes *processes, const struct trace_event *event)
{
    if (event->kind == EVENT_MAP && processes->options->list_mappings)
        vector_push(&processes->summary->mappings,
                    (struct listed_mapping){arena_text(&processes->summary->texts, event->text, strlen(event->text)),
                                            event->start});
    if (event->kind == EVENT_MAP && !event->is_executable)
        return;
    // One allocation holds the text and the build id.
    size_t text_size = strlen(event->text) + 1;
    char *copy = memcpy(allocate(char, text_size + event->build_id.size), event->text, text_size);
    if (event->build_id.size)
        memcpy(copy + text_size, event->build_id.data, event->build_id.size);
    vector_push(&processes->pending, *event);
    vector_last(&processes->pending).text = copy;
    vector_last(&processes->pending).build_id.data = (const uint8_t *)copy + text_size;
    processes->earliest_pending =
        processes->pending.count > 1 ? MIN(processes->earliest_pending, event->time) : event->time;
}

static struct version latest(const struct process *process)
{
    return vector_last(&process->versions);
}

static void change(struct processes *processes, struct process *process, uint64_t time, struct version version)
{
    size_t count = process->versions.count;
    version.time = MAX(time, latest(process).time);
    version.is_known = true;
    if (version.time == latest(process).time)
        vector_last(&process->versions) = version;
    else
        list_insert(&processes->arena, &process->versions, count, version);
}

static void map_into(struct processes *processes, struct process *process, const struct trace_event *event,
                     struct trace_file *file)
{
    struct version version = latest(process);
    bool is_shared = process == processes->everyone || (process == processes->kernel && processes->keeps_everyone);
    struct placement placement = {processes->files.wanted, &processes->arena, is_shared};
    version.space = place_event(&placement, version.space, event, file);
    version.owner = NULL;
    if (version.space != latest(process).space)
        change(processes, process, event->time, version);
}

static void apply_mapping(struct processes *processes, struct process *process, const struct trace_event *event)
{
    struct trace_file *file = trace_files_find(&processes->files, event->text, event->build_id);
    // perf gives its own events the time 0, some of them in the middle of a trace.
    if (event->time && event->time < processes->settled_time && match_takes_samples(file->listed.match))
        processes->late_mappings++;
    // Some writers give the kernel's mappings the pid 0.
    if (trace_address_is_kernel(event->start) && event->pid <= 0)
        process = processes->kernel;
    map_into(processes, process, event, file);
    bool is_asked_for = !processes->options->has_pid || event->pid == processes->options->pid;
    if (processes->keeps_everyone && process != processes->kernel && is_asked_for)
        map_into(processes, processes->everyone, event, file);
}

static void apply_fork(struct processes *processes, struct process *child, const struct trace_event *event)
{
    bool is_running = latest(child).space && !child->has_exited;
    if (event->pid == event->parent_pid || event->is_synthesized || (event->may_be_synthesized && is_running))
        return;
    const struct process *parent = process_with(processes, event->parent_pid);
    struct version version = latest(parent);
    version.owner = NULL;
    change(processes, child, event->time, version);
    child->listed.name = parent->listed.name;
    child->has_exited = false;
}

static void apply(struct processes *processes, const struct trace_event *event)
{
    struct process *process = process_with(processes, event->pid);
    bool is_main_thread = event->tid == event->pid;
    if (processes->keeps_everyone && !is_main_thread && event->tid > 0 && event->pid > 0) {
        struct process *thread = process_with(processes, event->tid);
        if (latest(thread).owner != process)
            change(processes, thread, event->time, (struct version){.owner = process});
    }
    if (event->kind == EVENT_MAP)
        apply_mapping(processes, process, event);
    else if (event->kind == EVENT_FORK)
        apply_fork(processes, process, event);
    else if (event->kind == EVENT_EXIT)
        process->has_exited |= is_main_thread;
    else if (is_main_thread)
        process->listed.name = arena_text(&processes->summary->texts, event->text, strlen(event->text));
    if (event->kind == EVENT_EXEC)
        change(processes, process, event->time, (struct version){.is_complete = true});
}

static bool is_earlier(const struct trace_event *left, const struct trace_event *right)
{
    return left->time < right->time;
}

DEFINE_SORT(sort_events, struct trace_event, is_earlier)

void processes_settle(struct processes *processes, uint64_t time)
{
    if (processes->pending.count && processes->earliest_pending <= time) {
        struct trace_event *events = processes->pending.items;
        sort_events(events, processes->pending.count);
        size_t done = 0;
        pthread_mutex_lock(&processes->lock);
        for (; done < processes->pending.count && events[done].time <= time; done++) {
            apply(processes, &events[done]);
            free((void *)events[done].text);
        }
        pthread_mutex_unlock(&processes->lock);
        processes->pending.count -= done;
        memmove(events, events + done, processes->pending.count * sizeof *events);
        processes->earliest_pending = events[0].time;
    }
    processes->settled_time = time;
}

// Narrows the view to the times at which that version holds.
static const struct version *version_at(const struct process *process, uint64_t time, struct view *view)
{
    const struct version *versions = process->versions.items;
    PARTITION_POINT(next, process->versions.count, versions[next].time <= time);
    view->since = MAX(view->since, versions[next - 1].time);
    if (next < process->versions.count)
        view->until = MIN(view->until, versions[next].time - 1);
    return &versions[next - 1];
}

struct view processes_view(struct processes *processes, int32_t pid, uint64_t time)
{
    struct view view = {.until = UINT64_MAX};
    if (pid == GUEST_PID)
        return view;
    pthread_mutex_lock(&processes->lock);
    view.kernel = version_at(processes->kernel, time, &view)->space;
    if (pid == UNKNOWN_PID) {
        view.user = version_at(processes->everyone, time, &view)->space;
    } else if (pid != KERNEL_PID) {
        view.process = process_with(processes, pid);
        const struct version *version = version_at(view.process, time, &view);
        if (version->owner) {
            view.process = version->owner;
            version = version_at(view.process, time, &view);
        }
        view.user = version->space;
        view.is_known = version->is_known;
        // Text without task events does not tell what a child or a thread inherited.
        bool has_all = wanted_count(processes->files.wanted) == 1 && space_wanted_count(view.user);
        if (processes->keeps_everyone && !version->is_complete && !has_all)
            view.guessed = version_at(processes->everyone, time, &view)->space;
    }
    pthread_mutex_unlock(&processes->lock);
    return view;
}

static bool has_lower_pid(const struct trace_process *left, const struct trace_process *right)
{
    return left->pid < right->pid;
}

DEFINE_SORT(sort_processes, struct trace_process, has_lower_pid)

bool processes_conclude(struct processes *processes, struct error *error)
{
    struct trace_summary *summary = processes->summary;
    for (size_t i = 0; i < processes->by_pid.count; i++)
        if (processes->by_pid.entries[i].value->listed.samples)
            vector_push(&summary->processes, processes->by_pid.entries[i].value->listed);
    sort_processes(summary->processes.items, summary->processes.count);
    if (processes->late_mappings)
        warnings_add(&summary->warnings,
                     "%s: %" PRIu64 " mmap records come later than perf's rounds allow; samples before them are missed",
                     summary->name, processes->late_mappings);
    if (processes->samples_of_unknown_threads)
        return fail(error,
                    "--pid cannot tell whose %" PRIu64 " samples are, since the text names only their threads; "
                    "print it with `perf script -F +pid`",
                    processes->samples_of_unknown_threads);
    return trace_files_conclude(&processes->files, processes->options->skip_other_builds, summary, error);
}

void processes_free(struct processes *processes)
{
    for (size_t i = 0; i < processes->pending.count; i++)
        free((void *)processes->pending.items[i].text);
    vector_free(&processes->pending);
    map_free(&processes->by_pid);
    trace_files_free(&processes->files);
    arena_free(&processes->arena);
    pthread_mutex_destroy(&processes->lock);
}

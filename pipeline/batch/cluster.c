#include "pipeline/batch/cluster.h"

#include <unistd.h>

#include "base/input_stream.h"
#include "base/lz4_file.h"
#include "formats/counts/counts_file.h"
#include "pipeline/batch/generating.h"
#include "pipeline/batch/reading.h"
#include "pipeline/batch/slurm.h"
#include "pipeline/batch/stored.h"
#include "pipeline/cli/json.h"

static const char *const kind_names[] = {[TASK_COUNT] = "counting", [TASK_GENERATE] = "generating"};

// Starts the files in both directions: the nodes may see another profmill under the same path.
static const char signature[] = "profmill " PROFMILL_VERSION;

static struct task_set task_set_of(const struct batch *batch, enum task_kind kind)
{
    return (struct task_set){batch->staging, kind_names[kind]};
}

static char *counts_path(const struct batch *batch, size_t task, size_t binary)
{
    return text_format("%s/%zu-of-%zu.counts", batch->staging, binary, task);
}

static struct buffer start_message(void)
{
    struct buffer message = {0};
    store_text(&message, signature);
    return message;
}

// Frees the path and the message.
static bool send_message(char *path, struct buffer *message, struct error *error)
{
    bool sent = lz4_file_write(path, buffer_bytes(message), error);
    buffer_free(message);
    free(path);
    return sent;
}

// Frees the path. `message` must be freed in any case.
static bool receive_message(char *path, struct buffer *message, struct cursor *cursor, struct error *error)
{
    bool received = input_file_read(path, message, error);
    *cursor = cursor_over(buffer_bytes(message));
    received = received && (strcmp(cursor_string(cursor), signature) == 0 ||
                            fail(error, "%s: was written by another version than %s", path, signature));
    free(path);
    return received;
}

static bool send_order(const struct batch *batch, enum task_kind kind, size_t task, const struct binary *binaries,
                       size_t binary_count, const input_list *inputs)
{
    struct buffer order = start_message();
    buffer_put_uleb(&order, binary_count);
    for (size_t i = 0; i < binary_count; i++) {
        store_text(&order, binaries[i].path);
        store_text(&order, binaries[i].debug_path ? binaries[i].debug_path : "");
        store_text(&order, binaries[i].build_id);
    }
    buffer_put_uleb(&order, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        store_text(&order, inputs->items[i].path);
        buffer_put_uleb(&order, inputs->items[i].weight);
    }
    return send_message(task_path(task_set_of(batch, kind), task, "order"), &order, &batch->run->error);
}

static bool receive_order(struct batch *batch, struct task_set set, size_t task)
{
    struct buffer order = {0};
    struct cursor cursor;
    bool received = receive_message(task_path(set, task, "order"), &order, &cursor, &batch->run->error);
    for (size_t left = received ? load_count(&cursor) : 0; left > 0; left--) {
        char *path = text_copy(cursor_string(&cursor));
        const char *debug_path = cursor_string(&cursor);
        vector_push(&batch->catalog.binaries,
                    binary_create(path, *debug_path ? text_copy(debug_path) : NULL, text_copy(cursor_string(&cursor))));
    }
    for (size_t left = received ? load_count(&cursor) : 0; left > 0; left--) {
        char *path = text_copy(cursor_string(&cursor));
        vector_push(&batch->inputs, (struct input){path, cursor_uleb(&cursor)});
    }
    buffer_free(&order);
    return received;
}

static bool write_total(struct batch *batch, size_t task, size_t binary)
{
    struct counts counts = total_take(&batch->totals[binary]);
    struct bytes identity = program_facts(batch->catalog.binaries.items[binary].program)->identity;
    char *path = counts_path(batch, task, binary);
    bool written = counts_file_write(path, &counts, identity, &batch->run->error);
    free(path);
    counts_free(&counts);
    return written;
}

// The answer says for each binary whether there are counts of it; then come the records and the warnings.
static bool count_share(struct batch *batch, struct task_set set, size_t task, struct buffer *answer)
{
    struct run *run = batch->run;
    if (!batch_prepare(batch))
        return false;
    batch->task_progress = &(struct task_progress){.set = set, .index = task};
    if (batch->request->state_folder)
        reuse_state(batch);
    count_inputs(batch);
    batch->task_progress = NULL;
    bool done = true;
    for (size_t binary = 0; done && binary < batch->catalog.binaries.count; binary++) {
        bool has_counts = !total_is_empty(&batch->totals[binary]);
        buffer_put_u8(answer, has_counts);
        done = !has_counts || write_total(batch, task, binary);
    }
    struct buffer stored = {0};
    for (size_t input = 0; done && input < batch->inputs.count; input++) {
        done = ledger_get(&batch->ledger, input, &stored, &run->error);
        store_bytes(answer, buffer_bytes(&stored));
    }
    buffer_free(&stored);
    for (size_t i = 0; i < run->warnings.lines.count; i++)
        store_text(answer, run->warnings.lines.items[i]);
    return done;
}

// Adds the task's counts files to the lists of their binaries.
static bool receive_counts(struct batch *batch, size_t task, const job_list *share)
{
    struct task_set set = task_set_of(batch, TASK_COUNT);
    struct error *error = &batch->run->error;
    struct buffer answer = {0};
    struct cursor cursor;
    bool received =
        task_check(set, task, error) && receive_message(task_answer_path(set, task), &answer, &cursor, error);
    for (size_t binary = 0; received && binary < batch->catalog.binaries.count; binary++)
        if (cursor_u8(&cursor))
            vector_push(&batch->counts_files[binary], (struct input){counts_path(batch, task, binary), 1});
    for (size_t i = 0; received && i < share->count; i++)
        ledger_put(&batch->ledger, share->items[i].index, load_bytes(&cursor));
    while (received && cursor.left)
        warnings_add(&batch->run->warnings, "%s", cursor_string(&cursor));
    buffer_free(&answer);
    return received;
}

static void ignore_tick(void *context)
{
    (void)context;
}

static void ignore_trace(void *context, struct trace_summary *summary)
{
    (void)context, (void)summary;
}

static bool generate_share(struct batch *batch, struct buffer *answer)
{
    struct run *run = batch->run;
    struct count_options options = count_options_of(&batch->request->counting, run->threads);
    options.split.has_pid = false; // The counting tasks have applied it.
    struct gathered gathered;
    if (!count_gather(batch->inputs.items, batch->inputs.count, batch->catalog.wanted, &options,
                      &(struct count_observer){ignore_tick, ignore_trace, NULL}, &gathered, &run->error))
        return false;
    struct binary_outcome outcome = generate_binary(batch, batch->catalog.binaries.items,
                                                    gathered_combine(&gathered, 0, run->threads), run->threads);
    gathered_free(&gathered);
    buffer_put_u8(answer, (uint8_t)outcome.status);
    buffer_put_u8(answer, outcome.has_kept_counts);
    buffer_put(answer, &outcome.use, sizeof outcome.use);
    json_append_to(answer, outcome.report, 0);
    json_decref(outcome.report);
    return true;
}

static struct binary_outcome receive_outcome(const struct batch *batch, size_t binary)
{
    struct task_set set = task_set_of(batch, TASK_GENERATE);
    struct binary_outcome outcome = {0};
    struct error error;
    struct buffer answer = {0};
    struct cursor cursor;
    if (task_check(set, binary, &error) && receive_message(task_answer_path(set, binary), &answer, &cursor, &error)) {
        outcome.status = cursor_u8(&cursor);
        outcome.has_kept_counts = cursor_u8(&cursor);
        struct bytes use = cursor_bytes(&cursor, sizeof outcome.use);
        memcpy(&outcome.use, use.data, use.size);
        outcome.report = memory_require(json_loadb((const char *)cursor.at, cursor.left, 0, NULL));
    } else {
        outcome = failed_outcome(&batch->catalog.binaries.items[binary], &error);
    }
    buffer_free(&answer);
    return outcome;
}

bool run_task(struct batch *batch)
{
    const struct batch_request *request = batch->request;
    batch->staging = request->task_folder;
    struct task_set set = task_set_of(batch, (enum task_kind)request->task_kind);
    struct error *error = &batch->run->error;
    size_t task = request->task_index;
    struct buffer answer = start_message();
    bool done =
        receive_order(batch, set, task) && catalog_open(&batch->catalog, request, batch->run->threads, error) &&
        (request->task_kind == TASK_COUNT ? count_share(batch, set, task, &answer) : generate_share(batch, &answer)) &&
        send_message(task_answer_path(set, task), &answer, error);
    buffer_free(&answer);
    return done;
}

// The inputs stay out of the tasks' command line, for which Slurm has a limit.
static void add_own_options(const struct batch *batch, text_list *command)
{
    const text_list *arguments = &batch->request->counting.inputs.paths;
    size_t next_argument = 0;
    for (int i = 0; i < batch->run->word_count; i++)
        if (next_argument < arguments->count && batch->run->words[i] == arguments->items[next_argument])
            next_argument++;
        else
            vector_push(command, batch->run->words[i]);
}

static bool run_tasks(const struct batch *batch, enum task_kind kind, const job_list *tasks)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return fail_errno(&batch->run->error, "cannot find this program's own file for the Slurm tasks");
    const char *start[] = {program, "batch", "--task-kind", kind_names[kind], "--task-folder", batch->staging};
    text_list command = {0};
    vector_append(&command, start, COUNT_OF(start));
    add_own_options(batch, &command);
    struct task_array array = {task_set_of(batch, kind), tasks, &command, &batch->request->sbatch_arguments};
    bool done = slurm_run(&array, &batch->run->warnings, &batch->run->error);
    vector_free(&command);
    free(program);
    return done;
}

static bool check_for_pipes(const input_list *inputs, struct error *error)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const char *path = inputs->items[i].path;
        // One that does not exist is skipped by its task, as in a local run.
        if (!input_stamp_of(path).is_lasting && (strcmp(path, "-") == 0 || access(path, F_OK) == 0))
            return fail(error, "%s: is not a file, so a Slurm task cannot read it", path);
    }
    return true;
}

bool count_on_cluster(struct batch *batch)
{
    size_t task_count = MIN(batch->request->slurm_tasks.value, batch->inputs.count);
    job_list *shares = allocate_zeroed(job_list, task_count);
    job_list tasks = {0};
    jobs_deal(&batch->unread, shares, task_count);
    bool done = check_for_pipes(&batch->inputs, &batch->run->error);
    for (size_t task = 0; done && task < task_count; task++) {
        input_list inputs = {0};
        for (size_t i = 0; i < shares[task].count; i++)
            vector_push(&inputs, batch->inputs.items[shares[task].items[i].index]);
        const binary_list *binaries = &batch->catalog.binaries;
        done = send_order(batch, TASK_COUNT, task, binaries->items, binaries->count, &inputs);
        vector_push(&tasks, (struct job){task, jobs_total_size(&shares[task])});
        vector_free(&inputs);
    }
    done = done && run_tasks(batch, TASK_COUNT, &tasks);
    for (size_t task = 0; task < task_count; task++) {
        done = done && receive_counts(batch, task, &shares[task]);
        vector_free(&shares[task]);
    }
    vector_free(&tasks);
    free(shares);
    return done;
}

bool generate_on_cluster(struct batch *batch)
{
    job_list tasks = {0};
    bool done = true;
    for (size_t index = 0; done && index < batch->catalog.binaries.count; index++) {
        const struct binary *binary = &batch->catalog.binaries.items[index];
        if (!batch->counts_files[index].count)
            continue;
        done = send_order(batch, TASK_GENERATE, index, binary, 1, &batch->counts_files[index]);
        vector_push(&tasks, (struct job){index, binary->size});
    }
    done = done && run_tasks(batch, TASK_GENERATE, &tasks);
    for (size_t i = 0; done && i < tasks.count; i++)
        batch->outcomes[tasks.items[i].index] = receive_outcome(batch, tasks.items[i].index);
    vector_free(&tasks);
    return done;
}

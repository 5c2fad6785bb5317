// profmill inspect: what a trace holds.
#include <inttypes.h>

#include "base/output_file.h"
#include "base/sort.h"
#include "pipeline/cli/json.h"
#include "pipeline/commands.h"
#include "stages/program/identity.h"
#include "stages/split/split.h"

enum { MOST_ROWS = 20 };

struct inspect_request {
    text_list traces;
    bool as_json, lists_all;
};

static void declare(struct option_set *options, void *settings)
{
    struct inspect_request *request = settings;
    option_arguments(options, &request->traces);
    option_flag(options, "json", &request->as_json, "print everything as JSON");
    option_flag(options, "all", &request->lists_all, "list every process and file, not only the most sampled");
}

static json_t *file_json(const struct mapped_file *file)
{
    char *id = build_id_text(file->build_id);
    json_t *json = json_pack("{so ss? so}", "path", json_text(file->path), "build_id", *id ? id : NULL, "samples",
                             json_count(file->samples));
    free(id);
    return json;
}

static void put_json(struct buffer *text, const struct trace_summary *summary)
{
    json_t *events = json_array();
    json_t *processes = json_array();
    json_t *files = json_array();
    json_t *warnings = json_array();
    for (size_t i = 0; i < summary->events.count; i++)
        json_array_append_new(events, json_text(summary->events.items[i]));
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct trace_process *process = &summary->processes.items[i];
        json_array_append_new(processes, json_pack("{si so so}", "pid", process->pid, "name", json_text(process->name),
                                                   "samples", json_count(process->samples)));
    }
    for (size_t i = 0; i < summary->files.count; i++)
        json_array_append_new(files, file_json(&summary->files.items[i]));
    for (size_t i = 0; i < summary->warnings.lines.count; i++)
        json_array_append_new(warnings, json_text(summary->warnings.lines.items[i]));
    json_t *json = json_pack("{so ss so? so so so so so so so so so}", "trace", json_text(summary->name), "format",
                             summary->is_text ? "perf script" : "perf.data", "architecture",
                             *summary->architecture ? json_text(summary->architecture) : NULL, "samples",
                             json_count(summary->samples), "branches", json_count(summary->branches),
                             "samples_with_call_chains", json_count(summary->samples_with_chains), "lost_samples",
                             json_count(summary->lost_samples), "lost_chunks", json_count(summary->lost_chunks),
                             "events", events, "processes", processes, "files", files, "warnings", warnings);
    json_append_to(text, json, JSON_INDENT(2));
    buffer_put_u8(text, '\n');
    json_decref(json);
}

// A name in a trace must not be able to steer the terminal.
static void put_line(struct buffer *text, const char *name)
{
    for (; *name; name++)
        buffer_put_u8(text, (uint8_t)*name < ' ' ? '?' : (uint8_t)*name);
    buffer_put_u8(text, '\n');
}

static void put_rest(struct buffer *text, size_t count, size_t shown)
{
    if (count > shown)
        buffer_format(text, "%12s  and %zu more; --all lists them\n", "", count - shown);
}

static bool is_busier(const struct trace_process *left, const struct trace_process *right)
{
    return left->samples > right->samples;
}

DEFINE_SORT(sort_processes, struct trace_process, is_busier)

static void put_tables(struct buffer *text, struct trace_summary *summary, size_t most_rows)
{
    sort_processes(summary->processes.items, summary->processes.count);
    if (summary->processes.count)
        buffer_format(text, "\n%12s  %-8s  %s\n", "samples", "pid", "process");
    for (size_t i = 0; i < MIN(summary->processes.count, most_rows); i++) {
        const struct trace_process *process = &summary->processes.items[i];
        buffer_format(text, "%12" PRIu64 "  %-8" PRId32 "  ", process->samples, process->pid);
        put_line(text, *process->name ? process->name : "-");
    }
    put_rest(text, summary->processes.count, most_rows);
    if (summary->files.count)
        buffer_format(text, "\n%12s  %-40s  %s\n", "samples", "build id", "mapped file");
    for (size_t i = 0; i < MIN(summary->files.count, most_rows); i++) {
        const struct mapped_file *file = &summary->files.items[i];
        char *id = build_id_text(file->build_id);
        buffer_format(text, "%12" PRIu64 "  %-40s  ", file->samples, *id ? id : "-");
        put_line(text, file->path);
        free(id);
    }
    put_rest(text, summary->files.count, most_rows);
}

static void put_text(struct buffer *text, struct trace_summary *summary, size_t most_rows)
{
    buffer_format(text, "format        %s\n", summary->is_text ? "perf script" : "perf.data");
    if (*summary->architecture) {
        buffer_put_text(text, "architecture  ");
        put_line(text, summary->architecture);
    }
    for (size_t i = 0; i < summary->events.count; i++) {
        buffer_put_text(text, "event         ");
        put_line(text, summary->events.items[i]);
    }
    buffer_format(text, "samples       %" PRIu64 "\nbranches      %" PRIu64 "\ncall chains   %" PRIu64 "\n",
                  summary->samples, summary->branches, summary->samples_with_chains);
    put_tables(text, summary, most_rows);
}

static void keep_summary(void *context, size_t trace, struct trace_summary *summary)
{
    (void)trace;
    *(struct trace_summary *)context = *summary;
    *summary = (struct trace_summary){0};
}

static enum exit_status execute(struct run *run, void *settings)
{
    const struct inspect_request *request = settings;
    if (request->traces.count != 1)
        return usage_error(run, "give one trace");
    struct trace_summary summary = {0};
    struct wanted *nothing = wanted_create(NULL, 0, &(struct wanted_options){0});
    bool done = split_traces(&(struct split_input){.path = request->traces.items[0]}, 1, nothing,
                             &(struct split_options){.threads = run->threads},
                             &(struct sample_sink){.finish = keep_summary, .context = &summary}, &run->error);
    wanted_destroy(nothing);
    if (!done)
        return STATUS_FAILED;
    struct buffer text = {0};
    if (request->as_json)
        put_json(&text, &summary);
    else
        put_text(&text, &summary, request->lists_all ? SIZE_MAX : MOST_ROWS);
    print_warnings(&summary.warnings);
    done = output_file_write("-", &(struct bytes){text.items, text.count}, 1, &run->error);
    buffer_free(&text);
    trace_summary_free(&summary);
    return status_of(done);
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Show what a trace holds: samples, events, processes, files and build ids",
    .usage = "  profmill inspect perf.data\n\nUsage: profmill inspect [--json] TRACE",
    .request_size = sizeof(struct inspect_request),
    .declare = declare,
    .execute = execute,
};

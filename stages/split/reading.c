#include "stages/split/reading.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "formats/perf/data_header.h"

enum { RECOGNITION_SIZE = 4096 };

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct input_stream *open_header_of_folder(const char *path, struct error *error)
{
    char *header_path = text_format("%s/data", path);
    struct input_stream *stream = input_stream_open(header_path, error);
    free(header_path);
    return stream;
}

bool split_is_trace_folder(const char *path)
{
    struct error ignored;
    struct input_stream *stream = is_folder(path) ? open_header_of_folder(path, &ignored) : NULL;
    struct bytes start;
    struct perf_header header;
    bool is_trace = stream && input_stream_peek(stream, PERF_HEADER_SIZE, &start, &ignored) && perf_has_magic(start) &&
                    perf_read_header(start, &header, &ignored) && header.is_folder;
    input_stream_close(stream);
    return is_trace;
}

bool reading_open(struct reading *reading, struct split_input input, const struct wanted *wanted, struct error *error)
{
    struct trace_summary *summary = &reading->summary;
    const char *name = input_name_of(input.path);
    summary->name = arena_text(&summary->texts, name, strlen(name));
    summary->architecture = "";
    processes_init(&reading->processes, wanted, reading->options, summary);
    struct input_stream *stream = input.stream;
    if (!stream)
        stream = split_is_trace_folder(input.path) ? open_header_of_folder(input.path, error)
                                                   : input_stream_open(input.path, error);
    if (!stream)
        return false;
    vector_push(&reading->sources, source_of(stream));
    struct bytes start;
    if (!input_stream_peek(stream, RECOGNITION_SIZE, &start, error))
        return false;
    summary->is_text = !perf_has_magic(start);
    if (summary->is_text && script_refusal(start))
        return fail(error, "%s",
                    input_stream_was_cut(stream) ? "the compressed data is cut short" : script_refusal(start));
    reading->format = summary->is_text ? &PERF_SCRIPT_FORMAT : &PERF_DATA_FORMAT;
    return reading->format->open(reading, input_stream_name(stream), error);
}

bool reading_conclude(struct reading *reading, struct error *error)
{
    struct trace_summary *summary = &reading->summary;
    if (!reading->format->conclude(reading, error) || !processes_conclude(&reading->processes, error))
        return false;
    trace_summary_sort_files(summary);
    if (input_stream_was_cut(reading->sources.items[0].stream))
        warnings_add(&summary->warnings, "%s: the compressed data is cut short; all before the cut was read",
                     summary->name);
    if (summary->lost_samples)
        warnings_add(&summary->warnings, "%s: perf lost %" PRIu64 " samples while recording", summary->name,
                     summary->lost_samples);
    if (summary->lost_chunks)
        warnings_add(&summary->warnings, "%s: perf lost %" PRIu64 " chunks while recording", summary->name,
                     summary->lost_chunks);
    return true;
}

void reading_close(struct reading *reading, struct split_input input)
{
    if (reading->format)
        reading->format->close(reading);
    for (size_t i = 0; i < reading->sources.count; i++)
        if (reading->sources.items[i].stream != input.stream)
            input_stream_close(reading->sources.items[i].stream);
    vector_free(&reading->sources);
    processes_free(&reading->processes);
    parking_close(&reading->parking);
    trace_summary_free(&reading->summary);
}

void reading_locate(const struct reading *reading, struct error *error)
{
    size_t length = strlen(reading->summary.name);
    if (strncmp(error->message, reading->summary.name, length) != 0 || !strchr(":/", error->message[length]))
        error_locate(error, "%s", reading->summary.name);
}

#include "pipeline/batch/report.h"

#include <inttypes.h>

#include "base/output_file.h"
#include "pipeline/cli/json.h"

enum { REPORT_VERSION = 1, MOST_MISSING_REPORTED = 1000, MOST_MISSING_PRINTED = 10, PERCENT = 100 };

static const char *const trace_status_names[TRACE_STATUS_COUNT] = {"read", "reused", "skipped"};

static json_t *optional_text(const char *text)
{
    return text && *text ? json_text(text) : NULL;
}

static json_t *binaries_json(const struct batch *batch)
{
    json_t *binaries = json_array();
    for (size_t i = 0; i < batch->catalog.binaries.count; i++)
        if (batch->outcomes[i].report)
            json_array_append(binaries, batch->outcomes[i].report);
    return binaries;
}

static json_t *missing_json(const struct batch *batch, const struct review *review)
{
    json_t *files = json_array();
    for (size_t i = 0; i < MIN(review->missing.count, MOST_MISSING_REPORTED); i++) {
        struct missing_binary file = review->missing.items[i];
        json_array_append_new(files,
                              json_pack("{so so? so so*}", "path", json_text(file.path), "build_id",
                                        optional_text(file.build_id), "samples", json_count(file.samples), "cause",
                                        optional_text(catalog_problem_of(&batch->catalog, file.path, file.build_id))));
    }
    return files;
}

static json_t *unusable_json(const binary_list *unusable)
{
    json_t *files = json_array();
    for (size_t i = 0; i < unusable->count; i++)
        json_array_append_new(files, json_pack("{so so}", "path", json_text(unusable->items[i].path), "error",
                                               json_text(unusable->items[i].problem)));
    return files;
}

// Each stage's rate is of the inputs that went through it.
static json_t *stages_json(const struct run *run, const struct review *review)
{
    struct input_amount read = review->amounts[TRACE_READ];
    struct input_amount reused = review->amounts[TRACE_REUSED];
    json_t *stages = json_array();
    for (size_t i = 0; i < run->stage_times.count; i++) {
        struct stage_time stage = run->stage_times.items[i];
        struct input_amount amount = {saturating_add(read.bytes, reused.bytes),
                                      saturating_add(read.samples, reused.samples)};
        if (strcmp(stage.name, "count") == 0)
            amount = read;
        else if (strcmp(stage.name, "reuse") == 0)
            amount = reused;
        json_array_append_new(stages, json_stage(stage, amount.bytes, amount.samples));
    }
    return stages;
}

static json_t *summary_json(const struct batch *batch, const struct review *review, enum exit_status status)
{
    struct counts_use use = batch_use(batch);
    json_t *trace_counts = json_object();
    for (size_t kind = 0; kind < TRACE_STATUS_COUNT; kind++)
        json_object_set_new(trace_counts, trace_status_names[kind], json_count(review->traces[kind]));
    return json_pack("{si si so so so so so so so so}", "version", REPORT_VERSION, "status", (int)status, "samples",
                     account_json(&review->account, &use), "bytes_read", json_count(review->amounts[TRACE_READ].bytes),
                     "trace_counts", trace_counts, "stages", stages_json(batch->run, review), "warnings",
                     json_warnings(&batch->run->warnings), "binaries", binaries_json(batch), "missing_binaries",
                     missing_json(batch, review), "unusable_binaries", unusable_json(&batch->catalog.unusable));
}

static json_t *parts_json(const struct batch *batch, const struct trace_record *record, uint64_t weight)
{
    json_t *parts = json_object();
    for (size_t i = 0; i < record->parts.count; i++) {
        const struct trace_part *part = &record->parts.items[i];
        uint32_t binary = catalog_index_of(&batch->catalog, part->binary_key);
        json_t *label = json_text(batch->catalog.binaries.items[binary].label);
        json_object_set_new(parts, json_string_value(label),
                            json_count(saturating_multiply(samples_read(&part->account), weight)));
        json_decref(label);
    }
    return parts;
}

static json_t *trace_json(const struct batch *batch, size_t index, const struct trace_record *record)
{
    struct input input = batch->inputs.items[index];
    struct counts_use use = batch_use(batch);
    struct sample_account account = trace_account(batch, index, record);
    bool is_skipped = record->status == TRACE_SKIPPED;
    json_t *warnings = json_array();
    for (size_t i = 0; i < record->warnings.count; i++)
        json_array_append_new(warnings, json_text(record->warnings.items[i]));
    if (record->cause && !is_skipped)
        json_array_append_new(warnings, json_text(record->cause));
    return json_pack("{so ss so* so so so so so}", "path", json_text(input.path), "status",
                     trace_status_names[record->status], "error", is_skipped ? json_text(record->cause) : NULL,
                     "weight", json_count(input.weight), "bytes", json_count(record->size), "samples",
                     account_json(&account, &use), "binaries", parts_json(batch, record, input.weight), "warnings",
                     warnings);
}

// Releases the value.
static void append_json(struct buffer *text, json_t *value, size_t flags)
{
    json_append_to(text, memory_require(value), flags);
    json_decref(value);
}

// The traces follow the summary one at a time, so that they are never all in memory.
bool report_write(const struct batch *batch, const struct review *review, enum exit_status status, const char *path,
                  struct error *error)
{
    struct output_file *file = output_file_open(path, error);
    if (!file)
        return false;
    struct buffer text = {0};
    append_json(&text, summary_json(batch, review, status), JSON_INDENT(2));
    text.count -= strlen("\n}");
    buffer_put_text(&text, ",\n  \"traces\": [");
    struct buffer stored = {0};
    struct trace_record record;
    size_t input = 0;
    for (; input < batch->inputs.count && load_record(batch, input, &stored, &record, error); input++) {
        buffer_put_text(&text, input ? ",\n    " : "\n    ");
        append_json(&text, trace_json(batch, input, &record), 0);
        trace_record_free(&record);
        output_file_put(file, buffer_bytes(&text));
        text.count = 0;
    }
    buffer_put_text(&text, "\n  ]\n}\n");
    output_file_put(file, buffer_bytes(&text));
    buffer_free(&stored);
    buffer_free(&text);
    return output_file_close(file, error) && input == batch->inputs.count;
}

static void print_missing(const struct batch *batch, const struct review *review)
{
    double total = (double)samples_read(&review->account);
    for (size_t i = 0; i < MIN(review->missing.count, MOST_MISSING_PRINTED); i++) {
        struct missing_binary file = review->missing.items[i];
        double percent = (double)file.samples / total * PERCENT;
        const char *problem = catalog_problem_of(&batch->catalog, file.path, file.build_id);
        if (percent >= 1 || problem)
            print_note("no binary for %s%s%s, with %.1f%% of the samples%s%s", file.path,
                       *file.build_id ? ", build id " : "", file.build_id, percent, problem ? ": " : "",
                       problem ? problem : "");
    }
}

void print_problems(const struct batch *batch, const struct review *review)
{
    print_warnings(&batch->run->warnings);
    for (size_t i = 0; i < review->remarks.lines.count; i++)
        print_note("warning: %s", review->remarks.lines.items[i]);
    if (review->remark_count > review->remarks.lines.count)
        print_note("warning: and %zu more like these", review->remark_count - review->remarks.lines.count);
    for (size_t i = 0; i < review->skipped.lines.count; i++)
        print_note("skipped %s", review->skipped.lines.items[i]);
    print_missing(batch, review);
    for (size_t i = 0; i < batch->catalog.binaries.count; i++) {
        const struct binary_outcome *outcome = &batch->outcomes[i];
        const char *label = batch->catalog.binaries.items[i].label;
        const json_t *warnings = json_object_get(outcome->report, "warnings");
        for (size_t line = 0; line < json_array_size(warnings); line++)
            print_note("warning: %s: %s", label, json_string_value(json_array_get(warnings, line)));
        if (outcome->status != BINARY_UNSEEN && outcome->status != BINARY_PUBLISHED)
            print_note("not published: %s: %s", label, json_string_value(json_object_get(outcome->report, "error")));
    }
}

void print_results(const struct batch *batch, const struct review *review)
{
    for (size_t i = 0; i < batch->catalog.binaries.count; i++) {
        const json_t *report = batch->outcomes[i].report;
        if (batch->outcomes[i].status == BINARY_PUBLISHED)
            print_note("published %s/%s: %" JSON_INTEGER_FORMAT " samples, density %.1f", batch->request->output_folder,
                       json_string_value(json_object_get(report, "profile")),
                       json_integer_value(json_object_get(json_object_get(report, "samples"), "used")),
                       json_number_value(json_object_get(report, "density")));
    }
    print_note("traces: %zu read, %zu reused, %zu skipped", review->traces[TRACE_READ], review->traces[TRACE_REUSED],
               review->traces[TRACE_SKIPPED]);
    struct counts_use use = batch_use(batch);
    print_account(&review->account, &use);
}

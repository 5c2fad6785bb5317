// Each thread sums a stretch of the inputs, and then the sums are joined in order.
#include "pipeline/steps/memprof.h"

#include <unistd.h>

#include "formats/memprof/indexed.h"
#include "stages/heap/printing.h"
#include "stages/heap/reading.h"
#include "stages/heap/sum.h"

enum { LARGE_INPUT = 8 << 20 };

struct input_result {
    char *failure;              // Null if it was read.
    uint32_t schema;            // The fields that must be kept.
    const char *newest_feature; // See indexed_newest_feature.
    struct raw_coverage coverage;
};

struct merging {
    const struct memprof_job *job;
    struct heap_reading reading;
    struct input_result *results;
};

void declare_memprof_show_options(struct option_set *set, struct memprof_options *options)
{
    struct binary_options *binary = &options->binary;
    set->group = "MemProf heap profiles";
    option_text(set, "profiled-binary", "FILE", &binary->program.path, "the program that wrote the raw dumps");
    declare_debug_options(set, binary);
    option_tristate(set, "memprof-full-schema", &options->full_schema, "keep all the fields of raw dumps");
}

static bool set_version(const struct option *option, const char *value, struct error *error)
{
    uint64_t number = 0;
    if (!option_parse_number(value, &number, error) || number < MEMPROF_WITH_TABLES || number > MEMPROF_WITH_CALLEES)
        return fail(error, "'%s' is not 2, 3 or 4", value);
    *(int *)option->variable = (int)number;
    return true;
}

void declare_memprof_merge_options(struct option_set *set, struct memprof_options *options)
{
    declare_memprof_show_options(set, options);
    option_add(set, (struct option){.names = "memprof-version",
                                    .value_name = "2|3|4",
                                    .help = "default: 3, or 4 where 3 would lose something",
                                    .set = set_version,
                                    .variable = &options->version});
    option_ignored(set, "memory", false);
    option_refused(set, "memprof-random-hotness", "profmill does not make up hotness");
    option_ignored(set, "memprof-random-hotness-seed", true);
}

bool memprof_applies(const struct memprof_options *options, const struct profile_file *first)
{
    enum profile_format format = FORMAT_TEXT;
    if (heap_form_of(first->bytes) != HEAP_FORM_NONE)
        return true;
    return (options->binary.program.path || options->version) && !profile_format_detect(first->bytes, &format);
}

static bool read_input(struct merging *merging, size_t index, struct heap_profile *profile, struct error *error)
{
    struct profile_file later = {0};
    struct profile_file *file = index ? &later : merging->job->first;
    bool was_read =
        (file->name || profile_file_load(merging->job->inputs->items[index].path, file, error)) &&
        (heap_profile_parse(profile, file->bytes, &merging->reading, error) || fail_in(error, "%s", file->name));
    profile_file_free(file);
    return was_read;
}

static void add_input(struct merging *merging, size_t index, struct heap_sum *sum)
{
    const input_list *inputs = merging->job->inputs;
    struct input_result *result = &merging->results[index];
    struct heap_profile profile = {0};
    struct error error;
    if (!read_input(merging, index, &profile, &error)) {
        result->failure = text_copy(error.message);
        heap_profile_free(&profile);
        return;
    }
    result->schema = profile.schema;
    result->coverage = profile.raw_coverage;
    result->newest_feature = indexed_newest_feature(&profile);
    if (profile.is_finished && inputs->count == 1 && inputs->items->weight == 1)
        sum->profile = profile;
    else
        heap_sum_add(sum, &profile, inputs->items[index].weight);
}

static struct heap_sum sum_inputs(struct merging *merging, int threads)
{
    size_t count = merging->job->inputs->count;
    // Those are better read one after another, each by all threads.
    bool are_few_and_large = count < (size_t)threads && merging->job->first->bytes.size >= LARGE_INPUT;
    size_t stretches = are_few_and_large ? 1 : MIN(count, (size_t)threads);
    merging->reading.threads = stretches == 1 ? threads : 1;
    struct heap_sum *sums = allocate_zeroed(struct heap_sum, stretches);
#pragma omp parallel for num_threads(threads) if (stretches > 1)
    for (size_t stretch = 0; stretch < stretches; stretch++) {
        for (size_t i = count * stretch / stretches; i < count * (stretch + 1) / stretches; i++) {
            add_input(merging, i, &sums[stretch]);
            if (merging->results[i].failure && merging->job->failure_mode == FAIL_IF_ANY)
                break;
        }
    }
    heap_sums_join(sums, stretches, threads);
    struct heap_sum total = sums[0];
    free(sums);
    return total;
}

static bool check_result(struct run *run, const struct memprof_options *options, const struct merging *merging,
                         size_t index)
{
    const struct input_result *result = &merging->results[index];
    const char *path = merging->job->inputs->items[index].path;
    uint32_t extra_fields = result->schema & ~(uint32_t)SCHEMA_DEFAULT;
    if (result->failure && merging->job->failure_mode == FAIL_IF_ANY)
        return fail(&run->error, "%s", result->failure);
    if (result->failure)
        warnings_add(&run->warnings, "%s; the file is left out", result->failure);
    if (result->newest_feature && options->version && options->version < MEMPROF_WITH_CALLEES)
        return fail(&run->error, "%s has %s, which --memprof-version=%d cannot hold; version 4 can", path,
                    result->newest_feature, options->version);
    if (extra_fields && options->full_schema == TRISTATE_OFF)
        return fail(&run->error, "%s has %s, which --memprof-full-schema=false cannot hold", path,
                    block_fields[__builtin_ctz(extra_fields)].name);
    return true;
}

static void warn_of_left_out_stacks(struct run *run, const struct merging *merging)
{
    struct raw_coverage total = {0};
    for (size_t i = 0; i < merging->job->inputs->count; i++) {
        total.stacks += merging->results[i].coverage.stacks;
        total.left_out += merging->results[i].coverage.left_out;
    }
    if (total.left_out)
        warnings_add(&run->warnings,
                     "left out %zu of the %zu call stacks that allocated: no frame is in %s and has debug info, as "
                     "when a library allocates by itself",
                     total.left_out, total.stacks, program_facts(merging->reading.program)->path);
}

static bool read_inputs(struct run *run, struct memprof_options *options, const struct memprof_job *job,
                        struct heap_sum *total)
{
    struct merging merging = {.job = job, .reading.names = run->names};
    if (options->binary.program.path) {
        options->binary.program.ignore_probes = true;
        merging.reading.program = open_binary(run, &options->binary);
        if (!merging.reading.program)
            return false;
        program_start_loading(merging.reading.program);
    }
    merging.results = allocate_zeroed(struct input_result, job->inputs->count);
    *total = sum_inputs(&merging, run->threads);
    warn_of_left_out_stacks(run, &merging);
    bool were_read = true;
    for (size_t i = 0; i < job->inputs->count; i++) {
        were_read = were_read && check_result(run, options, &merging, i);
        free(merging.results[i].failure);
    }
    free(merging.results);
    if (merging.reading.program)
        program_close(merging.reading.program);
    run_end_stage(run, "read");
    return were_read && (!heap_profile_is_empty(&total->profile) || fail(&run->error, "no input could be read"));
}

// Clang needs the default fields, whether the inputs have them or not.
static uint32_t schema_to_write(const struct memprof_options *options, const struct heap_profile *profile)
{
    return options->full_schema == TRISTATE_ON ? SCHEMA_FULL : profile->schema | SCHEMA_DEFAULT;
}

static bool write_yaml(struct run *run, const struct heap_profile *profile, uint32_t schema, const char *path)
{
    struct sink sink = {.file = output_file_open(path, &run->error)};
    if (!sink.file)
        return false;
    heap_profile_print(profile, schema, run->threads, &sink);
    return output_file_close(sink.file, &run->error);
}

static bool write_indexed(struct run *run, const struct heap_profile *profile, int version, uint32_t schema,
                          const char *path)
{
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail(&run->error, "an indexed profile is not for a terminal; name a file with -o, or use --text");
    if (!version)
        version = indexed_newest_feature(profile) ? MEMPROF_WITH_CALLEES : MEMPROF_WITH_ARRAYS;
    struct buffer file = {0};
    bool was_written = indexed_write(profile, (enum memprof_version)version, schema, &file, &run->error) &&
                       output_file_write(path, (struct bytes[]){buffer_bytes(&file)}, 1, &run->error);
    buffer_free(&file);
    return was_written;
}

bool memprof_merge(struct run *run, struct memprof_options *options, const struct memprof_job *job)
{
    struct heap_sum total = {0};
    bool succeeded = read_inputs(run, options, job, &total);
    if (succeeded) {
        uint32_t schema = schema_to_write(options, &total.profile);
        FOR_EACH_FIELD (id, total.saturated & schema)
            warnings_add(&run->warnings, "a sum of %s is too large, and stays at the field's limit",
                         block_fields[id].name);
        succeeded = job->as_yaml ? write_yaml(run, &total.profile, schema, job->output_path)
                                 : write_indexed(run, &total.profile, options->version, schema, job->output_path);
        run_end_stage(run, "encode");
    }
    heap_sum_free(&total);
    return succeeded;
}

bool memprof_show(struct run *run, struct memprof_options *options, struct profile_file *file, const char *output_path)
{
    struct input input = {text_copy(file->name), 1};
    input_list inputs = {.items = &input, .count = 1};
    bool was_shown = memprof_merge(run, options, &(struct memprof_job){&inputs, file, FAIL_IF_ANY, output_path, true});
    free(input.path);
    return was_shown;
}

#include "stages/heap/reading.h"

#include "formats/memprof/indexed.h"
#include "formats/memprof/yaml.h"
#include "formats/sample/reader.h"
#include "stages/heap/raw_conversion.h"
#include "stages/heap/sum.h"

enum { LEAST_YAML_PART = 1 << 20 };

static bool is_sample_profile(struct bytes file)
{
    enum profile_format format = FORMAT_TEXT;
    return profile_format_detect(file, &format);
}

enum heap_form heap_form_of(struct bytes file)
{
    struct cursor start = cursor_over(file);
    uint64_t magic = cursor_u64(&start);
    if (magic == INDEXED_MAGIC)
        return HEAP_FORM_INDEXED;
    if (magic == RAW_MEMPROF_MAGIC)
        return HEAP_FORM_RAW;
    return !is_sample_profile(file) && heap_yaml_detect(file) ? HEAP_FORM_YAML : HEAP_FORM_NONE;
}

// Leaves everything in the first.
static void join_parts(struct yaml_part *parts, size_t count, int threads)
{
    for (size_t distance = 1; distance < count; distance *= 2) {
#pragma omp parallel for num_threads(threads)
        for (size_t later = distance; later < count; later += 2 * distance) {
            heap_profile_append(&parts[later - distance].profile, &parts[later].profile);
            parts[later - distance].record_count += parts[later].record_count;
        }
    }
}

static bool read_yaml_in_parts(struct yaml_part *whole, size_t most, const struct heap_reading *reading)
{
    struct yaml_part *parts = allocate(struct yaml_part, most);
    size_t count = heap_yaml_cut(whole->text, parts, most);
    bool was_read = true;
#pragma omp parallel for num_threads(reading->threads) if (count > 1) reduction(&& : was_read)
    for (size_t i = 0; i < count; i++)
        was_read = heap_yaml_read_part(&parts[i], reading->names) && was_read;
    was_read = was_read && heap_yaml_parts_fit(parts, count);
    if (was_read) {
        join_parts(parts, count, reading->threads);
        whole->profile = parts[0].profile;
        whole->record_count = parts[0].record_count;
    }
    for (size_t i = was_read; i < count; i++)
        heap_profile_free(&parts[i].profile);
    free(parts);
    return was_read;
}

static bool read_yaml(struct heap_profile *profile, struct bytes text, const struct heap_reading *reading,
                      struct error *error)
{
    struct yaml_part whole = {.text = text};
    size_t most = MIN((text.size / LEAST_YAML_PART) + 1, (size_t)reading->threads);
    // A cut may be wrong, or part an alias from its anchor.
    bool was_read = read_yaml_in_parts(&whole, most, reading) || (most > 1 && read_yaml_in_parts(&whole, 1, reading)) ||
                    heap_yaml_read(&whole, reading->names, error);
    *profile = whole.profile;
    profile->is_finished = heap_yaml_is_printed(text) && whole.record_count == profile->functions.count;
    return was_read;
}

static bool read_raw(struct heap_profile *profile, struct bytes file, const struct heap_reading *reading,
                     struct error *error)
{
    bool was_read = true;
    for (struct cursor rest = cursor_over(file); was_read && rest.left;) {
        struct raw_dump dump = {0};
        was_read = raw_dump_read(&dump, &rest, error) &&
                   raw_dump_convert(profile, &dump, reading->program, reading->threads, error);
        raw_dump_free(&dump);
    }
    if (was_read && profile->raw_coverage.stacks && heap_profile_is_empty(profile))
        return fail(error, EMPTY_PROFILE_MESSAGE ": none of its %zu call stacks has a frame with debug info in %s",
                    profile->raw_coverage.stacks, program_facts(reading->program)->path);
    return was_read;
}

static bool read_form(struct heap_profile *profile, struct bytes file, const struct heap_reading *reading,
                      struct error *error)
{
    switch (heap_form_of(file)) {
    case HEAP_FORM_YAML:
        return read_yaml(profile, file, reading, error);
    case HEAP_FORM_INDEXED:
        return indexed_read(profile, file, reading->names, error);
    case HEAP_FORM_RAW:
        return read_raw(profile, file, reading, error);
    default:
        if (is_sample_profile(file))
            return fail(error, "this is a sample profile, not a MemProf heap profile");
        return fail(error, file.size ? "this is not a MemProf heap profile" : EMPTY_PROFILE_MESSAGE);
    }
}

bool heap_profile_parse(struct heap_profile *profile, struct bytes file, const struct heap_reading *reading,
                        struct error *error)
{
    return read_form(profile, file, reading, error) &&
           (!heap_profile_is_empty(profile) || fail(error, EMPTY_PROFILE_MESSAGE));
}

#include "pipeline/steps/profile_input.h"

#include <sys/mman.h>

#include "base/input_stream.h"
#include "stages/heap/reading.h"

// Above this size, fresh memory for a copy costs more than a mapping.
enum { LARGEST_COPIED = 256 << 10 };

static bool read_plain_file(const struct input_stream *stream, struct profile_file *file, struct error *error)
{
    size_t size = input_stream_file_size(stream);
    if (size > LARGEST_COPIED)
        return input_stream_map(stream, &file->mapping, error);
    return input_stream_read_at(stream, vector_extend(&file->storage, size), size, 0, error);
}

bool profile_file_load(const char *path, struct profile_file *file, struct error *error)
{
    struct input_stream *stream = input_stream_open(path, error);
    if (!stream)
        return false;
    file->name = text_copy(input_stream_name(stream));
    bool was_read = input_stream_is_plain_file(stream) ? read_plain_file(stream, file, error)
                                                       : input_stream_read_all(stream, &file->storage, error);
    file->bytes = file->mapping.size ? file->mapping : buffer_bytes(&file->storage);
    input_stream_close(stream);
    return was_read;
}

void profile_file_free(struct profile_file *file)
{
    free(file->name);
    buffer_free(&file->storage);
    if (file->mapping.size)
        munmap((void *)file->mapping.data, file->mapping.size);
    *file = (struct profile_file){0};
}

bool profile_file_parse(const struct profile_file *file, struct profile *profile, struct profile_reading *reading,
                        struct error *error)
{
    enum heap_form heap_form = heap_form_of(file->bytes);
    if (heap_form == HEAP_FORM_YAML || heap_form == HEAP_FORM_RAW)
        return fail(error, "%s: this is a MemProf heap profile, not a sample profile", file->name);
    struct warnings *warnings = reading->warnings;
    struct warnings unplaced = {0};
    reading->warnings = &unplaced;
    bool was_parsed = profile_parse(file->bytes, profile, reading, error);
    reading->warnings = warnings;
    for (size_t i = 0; i < unplaced.lines.count; i++)
        warnings_add(warnings, "%s: %s", file->name, unplaced.lines.items[i]);
    warnings_free(&unplaced);
    return was_parsed || fail_in(error, "%s", file->name);
}

bool profile_read(const char *path, struct profile *profile, int threads, struct warnings *warnings,
                  struct error *error)
{
    struct profile_file file = {0};
    struct profile_reading reading = {.threads = threads, .warnings = warnings};
    bool was_read = profile_file_load(path, &file, error) && profile_file_parse(&file, profile, &reading, error);
    profile_file_free(&file);
    return was_read;
}

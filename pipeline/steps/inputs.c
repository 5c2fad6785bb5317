#include "pipeline/steps/inputs.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_stream.h"
#include "base/numbers.h"
#include "base/text_lines.h"

enum { DECIMAL = 10, NANOSECONDS = 1000000000 };

void declare_input_options(struct option_set *set, struct input_options *options)
{
    option_arguments(set, &options->paths);
    option_list(set, "weighted-input", "N,FILE", &options->weighted, "an input that counts N times");
    option_list(set, "input-files|f", "LIST", &options->lists, "a file with an input, or N,FILE, on each line");
}

bool inputs_are_given(const struct input_options *options)
{
    return options->paths.count || options->named.count || options->weighted.count || options->lists.count;
}

static bool add_weighted(const char *entry, input_list *inputs, struct error *error)
{
    char *end = NULL;
    errno = 0;
    uint64_t weight = strtoull(entry, &end, DECIMAL);
    end += strspn(end, " \t");
    if (*entry < '0' || *entry > '9' || errno || weight == 0 || *end != ',')
        return fail(error, "'%s' is not WEIGHT,FILE with a weight that is a positive integer", entry);
    const char *path = end + 1 + strspn(end + 1, " \t");
    if (!*path)
        return fail(error, "'%s' names no file after its weight", entry);
    vector_push(inputs, (struct input){text_copy(path), weight});
    return true;
}

static bool add_listed(struct bytes line, input_list *inputs, struct error *error)
{
    if (memchr(line.data, 0, line.size))
        return fail(error, "this is not a list of paths in UTF-8");
    char *entry = memory_require(strndup((const char *)line.data, line.size));
    if (!strchr(entry, ',') || access(entry, F_OK) == 0) {
        vector_push(inputs, (struct input){entry, 1});
        return true;
    }
    bool added = add_weighted(entry, inputs, error);
    free(entry);
    return added;
}

static bool read_list(const char *path, input_list *inputs, struct error *error)
{
    struct buffer contents = {0};
    bool read = input_file_read(path, &contents, error);
    struct text_lines lines = text_lines_over(buffer_bytes(&contents));
    for (struct bytes line; read && text_lines_next(&lines, &line);)
        read = line.data[0] == '#' || add_listed(line, inputs, error) || fail_in(error, "%s:%zu", path, lines.number);
    buffer_free(&contents);
    return read;
}

bool inputs_list(const struct input_options *options, input_list *inputs, struct error *error)
{
    for (size_t i = 0; i < options->paths.count; i++)
        vector_push(inputs, (struct input){text_copy(options->paths.items[i]), 1});
    for (size_t i = 0; i < options->named.count; i++)
        vector_push(inputs, (struct input){text_copy(options->named.items[i]), 1});
    for (size_t i = 0; i < options->weighted.count; i++)
        if (!add_weighted(options->weighted.items[i], inputs, error))
            return fail_in(error, "--weighted-input");
    for (size_t i = 0; i < options->lists.count; i++)
        if (!read_list(options->lists.items[i], inputs, error))
            return false;
    return true;
}

static int compare_entries(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool add_folder(struct input folder, bool (*is_one_input)(const char *path), input_list *files,
                       struct error *error)
{
    FTS *walk = memory_require(fts_open((char *[]){folder.path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries));
    bool walked = true;
    for (FTSENT *entry = NULL; walked && (entry = fts_read(walk));) {
        bool is_folder = entry->fts_info == FTS_D;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            walked = fail(error, "%s: cannot read the folder: %s", entry->fts_path, strerror(entry->fts_errno));
        } else if (is_folder ? is_one_input && is_one_input(entry->fts_path)
                             : entry->fts_info == FTS_F || entry->fts_info == FTS_NS || entry->fts_info == FTS_SLNONE) {
            // What cannot be examined is listed too, so that its reader says why.
            vector_push(files, (struct input){text_copy(entry->fts_path), folder.weight});
            fts_set(walk, entry, FTS_SKIP);
        }
    }
    fts_close(walk);
    return walked;
}

bool inputs_expand_folders(input_list *inputs, bool (*is_one_input)(const char *path), struct error *error)
{
    input_list files = {0};
    bool expanded = true;
    for (size_t i = 0; expanded && i < inputs->count; i++) {
        struct input input = inputs->items[i];
        struct stat status;
        if (strcmp(input.path, "-") != 0 && stat(input.path, &status) == 0 && S_ISDIR(status.st_mode))
            expanded = add_folder(input, is_one_input, &files, error);
        else
            vector_push(&files, (struct input){text_copy(input.path), input.weight});
    }
    inputs_free(inputs);
    *inputs = files;
    return expanded;
}

void inputs_free(input_list *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    vector_free(inputs);
}

struct input_stamp input_stamp_of(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0)
        return (struct input_stamp){0};
    // Unlike the time of modification, that of the last change cannot be set back.
    uint64_t changed = (uint64_t)status.st_ctim.tv_sec * NANOSECONDS + (uint64_t)status.st_ctim.tv_nsec;
    if (!S_ISDIR(status.st_mode))
        return (struct input_stamp){S_ISREG(status.st_mode), (uint64_t)status.st_size, changed};
    input_list files = {0};
    struct error ignored;
    struct input_stamp stamp = {add_folder((struct input){(char *)path, 1}, NULL, &files, &ignored), 0, changed};
    for (size_t i = 0; i < files.count; i++) {
        struct input_stamp part = input_stamp_of(files.items[i].path);
        stamp.size += part.size;
        stamp.changed_nanoseconds = MAX(stamp.changed_nanoseconds, part.changed_nanoseconds);
    }
    inputs_free(&files);
    return stamp;
}

bool paths_are_one_file(const char *left, const char *right)
{
    struct stat one;
    struct stat other;
    return stat(left, &one) == 0 && stat(right, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool output_would_replace(const char *output_path, const char *path)
{
    struct stat old;
    return output_path && strcmp(output_path, "-") != 0 && paths_are_one_file(output_path, path) &&
           stat(output_path, &old) == 0 && S_ISREG(old.st_mode);
}

bool input_begins_as(const char *path, size_t size, bool (*recognize)(struct bytes start))
{
    struct error ignored;
    struct input_stream *stream = input_stream_open(path, &ignored);
    if (!stream)
        return false;
    struct bytes start;
    bool is_recognized = input_stream_peek(stream, size, &start, &ignored) && recognize(start);
    input_stream_close(stream);
    return is_recognized;
}

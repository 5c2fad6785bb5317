#include "pipeline/batch/own_files.h"

#include <fnmatch.h>
#include <libgen.h>

#include "pipeline/batch/folders.h"

// `folder` may be null.
static bool is_file_of(const char *folder, const char *pattern, const char *path)
{
    if (!folder || fnmatch(pattern, path, 0) != 0)
        return false;
    char *copy = text_copy(path);
    bool is_within = paths_are_one_file(folder, dirname(copy));
    free(copy);
    return is_within;
}

bool leave_out_own_files(const struct batch_request *request, input_list *inputs, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        struct input input = inputs->items[i];
        if (is_file_of(request->output_folder, "*.prof", input.path) ||
            is_file_of(request->output_folder, "*" REPORT_NAME, input.path) ||
            is_file_of(request->output_folder, "*" PAGE_NAME, input.path) ||
            is_file_of(request->state_folder, "*.state", input.path))
            free(input.path);
        else
            inputs->items[kept++] = input;
    }
    inputs->count = kept;
    for (size_t i = 0; i < kept; i++)
        if (is_file_of(request->counts_folder, "*.counts", inputs->items[i].path))
            return fail(error, "%s: is an input within the folder of --keep-counts, so each run would add it again",
                        inputs->items[i].path);
    return kept || fail(error, "no inputs: the folders and lists given hold only what batch wrote");
}

#include "pipeline/steps/viewing.h"

#include "base/output_file.h"
#include "pipeline/steps/inputs.h"

bool viewed_profile_parse(struct run *run, const struct profile_file *file, struct viewed_profile *viewed)
{
    viewed->profile.names = run->names;
    viewed->reading.threads = run->threads;
    viewed->reading.warnings = &run->warnings;
    return profile_file_parse(file, &viewed->profile, &viewed->reading, &run->error);
}

const struct summary *viewed_profile_summary(struct viewed_profile *viewed)
{
    if (!viewed->reading.has_summary)
        viewed->reading.summary = summary_compute(&viewed->profile, true, viewed->reading.threads);
    viewed->reading.has_summary = true;
    return &viewed->reading.summary;
}

bool check_view_output(const char *output_path, const text_list *inputs, struct error *error)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (output_would_replace(output_path, inputs->items[i]))
            return fail(error, "%s: the output would replace the profile that it describes", output_path);
    return output_file_check(output_path, error);
}

void put_column(struct buffer *text, size_t column)
{
    size_t width = 0;
    while (width < text->count && text->items[text->count - width - 1] != '\n')
        width++;
    buffer_put_repeated(text, ' ', column > width ? column - width : 1);
}

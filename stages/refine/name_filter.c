#include "stages/refine/name_filter.h"

#include "formats/sample/text_writer.h"
#include "stages/refine/contexts.h"

enum { REASON_CAPACITY = 200 };

bool name_pattern_compile(struct name_pattern *pattern, const char *text, struct error *error)
{
    if (!text || !*text)
        return true;
    struct buffer expression = {0};
    bool is_msvc_name = *text == '?';
    for (const char *at = text; *at; at++) {
        if (is_msvc_name && (*at == '?' || *at == '$'))
            buffer_put_u8(&expression, '\\');
        buffer_put_u8(&expression, (uint8_t)*at);
    }
    int problem = regcomp(&pattern->expression, buffer_text(&expression), REG_EXTENDED | REG_NOSUB);
    buffer_free(&expression);
    if (problem) {
        char reason[REASON_CAPACITY];
        regerror(problem, &pattern->expression, reason, sizeof reason);
        return fail(error, "'%s' is no regular expression: %s", text, reason);
    }
    pattern->is_given = true;
    pattern->guid = name_guid(text, strlen(text));
    return true;
}

void name_pattern_free(struct name_pattern *pattern)
{
    if (pattern->is_given)
        regfree(&pattern->expression);
}

struct filtering {
    const struct name_pattern *wanted, *unwanted;
    struct buffer context;
    struct filter_tally tally;
};

static bool matches(const struct name_pattern *pattern, const struct name *name, struct buffer *context)
{
    return regexec(&pattern->expression, buffer_text(context), 0, NULL, 0) == 0 ||
           (name->is_hash && name->guid == pattern->guid && context->count == name->length);
}

static void filter_record(struct filtering *filtering, struct record *record)
{
    struct buffer *context = &filtering->context;
    size_t start = context->count;
    text_put_name(context, record->name);
    if (!record->is_placeholder) {
        filtering->tally.all++;
        if ((filtering->unwanted->is_given && matches(filtering->unwanted, record->name, context)) ||
            (filtering->wanted->is_given && !matches(filtering->wanted, record->name, context))) {
            filtering->tally.dropped++;
            make_placeholder(record);
        }
    }
    for (size_t i = 0; i < record->contexts.count; i++) {
        context->count = start;
        text_put_caller(context, record->name, record->contexts.items[i].location);
        filter_record(filtering, record->contexts.items[i].record);
    }
    context->count = start;
}

struct filter_tally profile_filter_names(struct profile *profile, const struct name_pattern *wanted,
                                         const struct name_pattern *unwanted)
{
    struct filtering filtering = {.wanted = wanted, .unwanted = unwanted};
    for (size_t i = 0; i < profile->functions.count; i++)
        filter_record(&filtering, profile->functions.entries[i].value);
    prune_placeholders(profile);
    buffer_free(&filtering.context);
    return filtering.tally;
}

#include "stages/refine/name_filter.h"

#include "formats/sample/text_writer.h"

enum { REASON_CAPACITY = 200 };

bool name_pattern_compile(struct name_pattern *pattern, const char *text, struct error *error)
{
    if (!text || !*text)
        return true;
    struct buffer expression = {0};
    for (const char *at = text; *at; at++) {
        if (*text == '?' && (*at == '?' || *at == '$'))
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

static bool filter_record(struct record *record, void *state)
{
    struct filtering *filtering = state;
    struct buffer *context = &filtering->context;
    size_t start = context->count;
    text_put_name(context, record->name);
    if (!record->is_placeholder) {
        filtering->tally.all++;
        if ((filtering->unwanted->is_given && matches(filtering->unwanted, record->name, context)) ||
            (filtering->wanted->is_given && !matches(filtering->wanted, record->name, context))) {
            filtering->tally.dropped++;
            *record = (struct record){.name = record->name, .is_placeholder = true, .contexts = record->contexts};
        }
    }
    uint32_t kept = 0;
    for (size_t i = 0; i < record->contexts.count; i++) {
        context->count = start;
        text_put_caller(context, record->name, record->contexts.items[i].location);
        if (filter_record(record->contexts.items[i].record, filtering))
            record->contexts.items[kept++] = record->contexts.items[i];
    }
    record->contexts.count = kept;
    context->count = start;
    return kept || !record->is_placeholder;
}

struct filter_tally profile_filter_names(struct profile *profile, const struct name_pattern *wanted,
                                         const struct name_pattern *unwanted)
{
    struct filtering filtering = {.wanted = wanted, .unwanted = unwanted};
    profile_filter(profile, filter_record, &filtering);
    buffer_free(&filtering.context);
    return filtering.tally;
}

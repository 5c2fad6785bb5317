// Matches the words of a command line to options, and describes the options.
#include "pipeline/cli/options.h"

#include "base/numbers.h"

enum { LONGEST_SUGGESTED = 80, HELP_COLUMN = 34, LETTERS_PER_TYPO = 3 };

size_t first_name_length(const char *names)
{
    return strcspn(names, "|");
}

const char *later_names(const char *names)
{
    const char *bar = strchr(names, '|');
    return bar ? bar + 1 : NULL;
}

static bool same_letter(uint8_t typed, char declared)
{
    return (typed == '_' ? '-' : typed) == (uint8_t)declared;
}

// Insertions, deletions and replacements.
static size_t edit_distance(struct bytes word, const char *name, size_t length)
{
    size_t row[LONGEST_SUGGESTED + 1];
    if (length > LONGEST_SUGGESTED)
        return SIZE_MAX;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < word.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            size_t replaced = diagonal + !same_letter(word.data[i], name[j]);
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

void suggestion_consider(struct suggestion *suggestion, const char *names)
{
    struct bytes word = suggestion->word;
    for (const char *name = names; name; name = later_names(name)) {
        size_t length = first_name_length(name);
        size_t distance = edit_distance(word, name, length);
        bool is_start = word.size >= LETTERS_PER_TYPO && word.size < length && memcmp(word.data, name, word.size) == 0;
        bool is_near = distance == 0 || is_start || (distance <= 1 + length / LETTERS_PER_TYPO && distance < length);
        if (is_near && (!suggestion->name || distance < suggestion->distance))
            *suggestion = (struct suggestion){word, name, length, distance};
    }
}

// The option declared last wins, so that a caller can override one.
struct option *option_named(const struct option_set *set, struct bytes name, struct error *error)
{
    struct suggestion nearest = {.word = name};
    for (size_t i = set->options.count; i-- > 0;) {
        suggestion_consider(&nearest, set->options.items[i].names);
        if (nearest.name && nearest.distance == 0)
            return &set->options.items[i];
    }
    if (nearest.name)
        error_set(error, "unknown option --%.*s; did you mean --%.*s?", (int)name.size, (const char *)name.data,
                  (int)nearest.length, nearest.name);
    else
        error_set(error, "unknown option --%.*s", (int)name.size, (const char *)name.data);
    return NULL;
}

bool options_parse(struct option_set *set, int count, char *const *words, struct error *error)
{
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (options_ended || word[0] != '-' || !word[1]) {
            if (!set->arguments)
                return fail(error, "unexpected argument '%s'", word);
            vector_push(set->arguments, word);
            continue;
        }
        if (strcmp(word, "--") == 0) {
            options_ended = true;
            continue;
        }
        const char *name = word + (word[1] == '-' ? 2 : 1);
        size_t length = strcspn(name, "=");
        int typed_length = (int)(name + length - word);
        struct option *option = option_named(set, (struct bytes){(const uint8_t *)name, length}, error);
        if (!option)
            return false;
        option->was_given = true;
        const char *value = "true";
        if (name[length])
            value = name + length + 1;
        else if (option->value_name && i + 1 == count)
            return fail(error, "%s needs a value: %s", word, option->value_name);
        else if (option->value_name)
            value = words[++i];
        if (!option->set(option, value, error))
            return fail_in(error, "%.*s", typed_length, word);
    }
    return true;
}

static void describe_option(const struct option *option, struct buffer *text)
{
    size_t start = text->count;
    buffer_put_text(text, "  ");
    for (const char *name = later_names(option->names); name; name = later_names(name))
        if (first_name_length(name) == 1)
            buffer_format(text, "-%c, ", *name);
    buffer_format(text, "--%.*s", (int)first_name_length(option->names), option->names);
    if (option->value_name)
        buffer_format(text, " %s", option->value_name);
    if (text->count - start + 2 > HELP_COLUMN) {
        buffer_put_u8(text, '\n');
        start = text->count;
    }
    buffer_put_repeated(text, ' ', HELP_COLUMN - (text->count - start));
    buffer_format(text, "%s\n", option->help + (*option->help == '~'));
}

void options_describe(const struct option_set *set, bool with_hidden, struct buffer *text)
{
    const char *heading = "";
    for (size_t i = 0; i < set->options.count; i++) {
        const struct option *option = &set->options.items[i];
        if (!option->help || (*option->help == '~' && !with_hidden))
            continue;
        const char *group = option->group ? option->group : "Options";
        if (strcmp(group, heading) != 0)
            buffer_format(text, "\n%s:\n", group);
        heading = group;
        describe_option(option, text);
    }
}

void option_set_free(struct option_set *set)
{
    for (size_t i = 0; i < set->lists.count; i++)
        vector_free(set->lists.items[i]);
    vector_free(&set->lists);
    vector_free(&set->options);
}

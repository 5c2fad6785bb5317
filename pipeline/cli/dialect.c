#include "pipeline/cli/dialect.h"

#include <assert.h>

// The position of the option that a NAME or NAME=VALUE of a table means.
static size_t position_of(const struct option_set *set, const char *setting)
{
    struct error error;
    const struct option *option =
        option_named(set, (struct bytes){(const uint8_t *)setting, strcspn(setting, "=")}, &error);
    assert(option);
    return (size_t)(option - set->options.items);
}

static bool apply_setting(const struct option_set *set, const char *setting, struct error *error)
{
    const struct option *option = &set->options.items[position_of(set, setting)];
    return option->set(option, strchr(setting, '=') + 1, error);
}

static bool set_by_other_name(const struct option *option, const char *value, struct error *error)
{
    bool is_on = false;
    return option_parse_truth(value, &is_on, error) &&
           (!is_on || apply_setting(option->variable, option->detail, error));
}

// An option that had one of the new names before gives way.
static void rename_option(struct option_set *set, const struct spelling *spelling)
{
    struct option *renamed = &set->options.items[position_of(set, spelling->detail)];
    struct bytes name = {(const uint8_t *)spelling->names, first_name_length(spelling->names)};
    struct error error;
    struct option *clashing = option_named(set, name, &error);
    if (clashing && clashing != renamed)
        *clashing = (struct option){0};
    renamed->names = spelling->names;
    if (renamed->help && *renamed->help == '~')
        renamed->help++;
}

static void add_spelling(struct option_set *set, const struct spelling *spelling)
{
    if (spelling->meaning == MEANS_OPTION) {
        rename_option(set, spelling);
        return;
    }
    if (spelling->meaning == MEANS_SETTING)
        option_add(
            set, (struct option){
                     .names = spelling->names, .set = set_by_other_name, .variable = set, .detail = spelling->detail});
    else if (spelling->meaning == MEANS_REFUSAL)
        option_refused(set, spelling->names, spelling->detail);
    else if (spelling->detail)
        option_choice(set, spelling->names, spelling->detail, NULL, NULL);
    else
        option_ignored(set, spelling->names, spelling->meaning == MEANS_NOTHING_GIVEN);
    // To the front, where it yields to the command's own.
    struct option added = vector_last(&set->options);
    memmove(set->options.items + 1, set->options.items, (set->options.count - 1) * sizeof added);
    set->options.items[0] = added;
}

bool dialect_parse(const struct dialect *dialect, struct option_set *set, int count, char *const *words,
                   struct error *error)
{
    for (const struct spelling *spelling = dialect->spellings; spelling && spelling->names; spelling++)
        add_spelling(set, spelling);
    if (dialect->takes_no_arguments)
        set->arguments = NULL;
    if (!options_parse(set, count, words, error))
        return false;
    for (const char *const *setting = dialect->defaults; setting && *setting; setting++)
        if (!set->options.items[position_of(set, *setting)].was_given && !apply_setting(set, *setting, error))
            return false;
    return true;
}

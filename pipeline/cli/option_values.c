// The kinds of options, and how each reads its value.
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#include "pipeline/cli/options.h"

void option_add(struct option_set *set, struct option option)
{
    option.group = set->group;
    vector_push(&set->options, option);
}

static void add(struct option_set *set, const char *names, const char *value_name, void *variable, const char *help,
                bool (*setter)(const struct option *, const char *, struct error *))
{
    option_add(set, (struct option){
                        .names = names, .value_name = value_name, .help = help, .set = setter, .variable = variable});
}

bool option_parse_truth(const char *value, bool *truth, struct error *error)
{
    *truth = strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
    return *truth || strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0 ||
           fail(error, "'%s' is neither true nor false", value);
}

static bool set_flag(const struct option *option, const char *value, struct error *error)
{
    return option_parse_truth(value, option->variable, error);
}

void option_flag(struct option_set *set, const char *names, bool *variable, const char *help)
{
    add(set, names, NULL, variable, help, set_flag);
}

static bool set_tristate(const struct option *option, const char *value, struct error *error)
{
    bool truth = false;
    bool valid = option_parse_truth(value, &truth, error);
    *(enum tristate *)option->variable = truth ? TRISTATE_ON : TRISTATE_OFF;
    return valid;
}

void option_tristate(struct option_set *set, const char *names, enum tristate *variable, const char *help)
{
    add(set, names, NULL, variable, help, set_tristate);
}

static bool set_text(const struct option *option, const char *value, struct error *error)
{
    (void)error;
    *(const char **)option->variable = value;
    return true;
}

void option_text(struct option_set *set, const char *names, const char *value_name, const char **variable,
                 const char *help)
{
    add(set, names, value_name, (void *)variable, help, set_text);
}

static bool add_to_list(const struct option *option, const char *value, struct error *error)
{
    (void)error;
    text_list *list = option->variable;
    vector_push(list, value);
    return true;
}

void option_list(struct option_set *set, const char *names, const char *value_name, text_list *variable,
                 const char *help)
{
    add(set, names, value_name, variable, help, add_to_list);
    vector_push(&set->lists, variable);
}

void option_arguments(struct option_set *set, text_list *variable)
{
    set->arguments = variable;
    vector_push(&set->lists, variable);
}

bool option_parse_number(const char *value, uint64_t *number, struct error *error)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(value, &end, strncasecmp(value, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*value) || *end)
        return fail(error, "'%s' is not a whole number of zero or more", value);
    return errno == 0 || fail(error, "%s is too large", value);
}

static bool set_number(const struct option *option, const char *value, struct error *error)
{
    return option_parse_number(value, option->variable, error);
}

void option_number(struct option_set *set, const char *names, const char *value_name, uint64_t *variable,
                   const char *help)
{
    add(set, names, value_name, variable, help, set_number);
}

static bool set_optional_number(const struct option *option, const char *value, struct error *error)
{
    struct optional_number *number = option->variable;
    number->is_set = true;
    return option_parse_number(value, &number->value, error);
}

void option_optional_number(struct option_set *set, const char *names, const char *value_name,
                            struct optional_number *variable, const char *help)
{
    add(set, names, value_name, variable, help, set_optional_number);
}

static bool set_integer(const struct option *option, const char *value, struct error *error)
{
    char *end = NULL;
    long long number = strtoll(value, &end, 10);
    if (end == value || *end)
        return fail(error, "'%s' is not a whole number", value);
    if (number < INT_MIN || number > INT_MAX)
        return fail(error, "%s is out of range", value);
    *(int *)option->variable = (int)number;
    return true;
}

void option_integer(struct option_set *set, const char *names, const char *value_name, int *variable, const char *help)
{
    add(set, names, value_name, variable, help, set_integer);
}

static bool set_real(const struct option *option, const char *value, struct error *error)
{
    char *end = NULL;
    double number = strtod(value, &end);
    *(double *)option->variable = number;
    return (end != value && !*end && isfinite(number)) || fail(error, "'%s' is not a number", value);
}

void option_real(struct option_set *set, const char *names, const char *value_name, double *variable, const char *help)
{
    add(set, names, value_name, variable, help, set_real);
}

static bool set_choice(const struct option *option, const char *value, struct error *error)
{
    int position = 0;
    for (const char *choice = option->value_name; choice; choice = later_names(choice), position++) {
        if (first_name_length(choice) == strlen(value) && strncmp(choice, value, strlen(value)) == 0) {
            if (option->variable)
                *(int *)option->variable = position;
            return true;
        }
    }
    return fail(error, "'%s' is not one of %s", value, option->value_name);
}

void option_choice(struct option_set *set, const char *names, const char *choices, int *variable, const char *help)
{
    add(set, names, choices, variable, help, set_choice);
}

static bool set_constant(const struct option *option, const char *value, struct error *error)
{
    bool truth = false;
    bool valid = option_parse_truth(value, &truth, error);
    if (truth)
        *(int *)option->variable = option->constant;
    return valid;
}

void option_constant(struct option_set *set, const char *names, int *variable, int constant, const char *help)
{
    add(set, names, NULL, variable, help, set_constant);
    vector_last(&set->options).constant = constant;
}

static bool ignore_or_refuse(const struct option *option, const char *value, struct error *error)
{
    bool is_on = true;
    bool is_off = option_parse_truth(value, &is_on, error) && !is_on;
    return !option->detail || is_off || fail(error, "%s", option->detail);
}

void option_ignored(struct option_set *set, const char *names, bool takes_value)
{
    add(set, names, takes_value ? "VALUE" : NULL, NULL, NULL, ignore_or_refuse);
}

void option_refused(struct option_set *set, const char *names, const char *reason)
{
    option_add(set, (struct option){.names = names, .set = ignore_or_refuse, .detail = reason});
}

// Command-line options. A command declares each one with the variable that it sets, which already holds the default.
// An option takes one dash or two, and its value after `=` or a space; `_` in a name is `-`. A flag takes
// `=true`, `=false`, `=1` or `=0`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

typedef VECTOR(const char *) text_list;

// A setting whose default depends on other things.
enum tristate { TRISTATE_UNSET, TRISTATE_OFF, TRISTATE_ON };

struct optional_number {
    bool is_set;
    uint64_t value;
};

struct option {
    const char *names;      // Separated by `|`; help shows the first, and one of a single letter.
    const char *value_name; // Null for a flag.
    const char *help;       // Null leaves it out of the help; a leading `~` keeps it for --help-hidden.
    const char *group;
    // `value` is "true" for a flag given without one.
    bool (*set)(const struct option *option, const char *value, struct error *error);
    void *variable;
    const char *detail; // For `set`.
    int constant;       // For `set`.
    bool was_given;
};

struct option_set {
    VECTOR(struct option) options;
    const char *group;         // The heading in the help for the options declared next.
    text_list *arguments;      // Takes what is not an option; null if the command has no such thing.
    VECTOR(text_list *) lists; // Freed with the set.
};

void option_add(struct option_set *set, struct option option);
void option_flag(struct option_set *set, const char *names, bool *variable, const char *help);
void option_tristate(struct option_set *set, const char *names, enum tristate *variable, const char *help);
void option_text(struct option_set *set, const char *names, const char *value_name, const char **variable,
                 const char *help);
// May be repeated. The set frees the list.
void option_list(struct option_set *set, const char *names, const char *value_name, text_list *variable,
                 const char *help);
void option_number(struct option_set *set, const char *names, const char *value_name, uint64_t *variable,
                   const char *help);
void option_optional_number(struct option_set *set, const char *names, const char *value_name,
                            struct optional_number *variable, const char *help);
void option_integer(struct option_set *set, const char *names, const char *value_name, int *variable, const char *help);
void option_real(struct option_set *set, const char *names, const char *value_name, double *variable, const char *help);
// `choices` are separated by `|`; the variable gets the position of the one given, unless it is null.
void option_choice(struct option_set *set, const char *names, const char *choices, int *variable, const char *help);
// A flag that stores `constant`, as --text does for a format.
void option_constant(struct option_set *set, const char *names, int *variable, int constant, const char *help);
// Another tool's option that has no effect here, and one that gets `reason` as an error unless it is turned off.
void option_ignored(struct option_set *set, const char *names, bool takes_value);
void option_refused(struct option_set *set, const char *names, const char *reason);
// The set frees the list.
void option_arguments(struct option_set *set, text_list *variable);

// Null if there is none; the error then suggests the nearest.
struct option *option_named(const struct option_set *set, struct bytes name, struct error *error);
bool option_parse_truth(const char *value, bool *truth, struct error *error);
bool option_parse_number(const char *value, uint64_t *number, struct error *error);

bool options_parse(struct option_set *set, int count, char *const *words, struct error *error);
void options_describe(const struct option_set *set, bool with_hidden, struct buffer *text);
void option_set_free(struct option_set *set);

// The length of the first of some names separated by `|`, and the names after it or null.
size_t first_name_length(const char *names);
const char *later_names(const char *names);

// Tracks which of several names is the likeliest meaning of a mistyped word. Set `word` and zero the rest.
struct suggestion {
    struct bytes word;
    const char *name; // Null while nothing is near.
    size_t length, distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *names);

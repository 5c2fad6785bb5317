// Reads the values of a YAML text in order, on libyaml's events. The first error sticks: after it every list and
// mapping ends at once and every value is zero, so callers need not check each step.
#pragma once

#include <yaml.h>

#include "base/cursor.h"
#include "base/error.h"

struct yaml_values {
    yaml_parser_t parser;
    yaml_event_t next; // No event once something has failed.
    struct bytes text;
    struct error *error;
    bool failed;
    const char *subject; // The last key, for messages.
};

struct yaml_mapping {
    const char *what;        // For messages.
    const char *const *keys; // At most 32, and then a null.
    uint32_t required, seen; // A bit for each key.
    bool is_open;
    yaml_mark_t start;
};

enum { MAPPING_ENDED = -1 };

void values_init(struct yaml_values *values, struct bytes text, struct error *error);
void values_deinit(struct yaml_values *values);

void values_fail(struct yaml_values *values, yaml_mark_t place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Passes the next event if it is of this type.
bool values_take(struct yaml_values *values, yaml_event_type_t type);

// for (bool more = values_first_item(values); more; more = values_next_item(values))
bool values_first_item(struct yaml_values *values);
bool values_next_item(struct yaml_values *values);
// The position of the next key among the mapping's, or MAPPING_ENDED. The caller then reads the value.
int values_next_key(struct yaml_values *values, struct yaml_mapping *mapping);

// The next value, good until it is passed with values_take. Empty after a failure.
struct bytes values_peek_text(struct yaml_values *values, const char *expected);
uint64_t values_number(struct yaml_values *values, uint64_t limit);
bool values_truth(struct yaml_values *values);

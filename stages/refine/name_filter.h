// Keeps the functions or contexts of a profile whose names match a pattern.
#pragma once

#include <regex.h>

#include "base/error.h"
#include "formats/sample/profile.h"

// All zeros is no pattern.
struct name_pattern {
    bool is_given;
    regex_t expression;
    uint64_t guid; // Of the pattern as a name, which is all that a hashed name can be compared with.
};

// `text` is an extended regular expression, a name mangled for MSVC, or null or empty for none.
bool name_pattern_compile(struct name_pattern *pattern, const char *text, struct error *error);
void name_pattern_free(struct name_pattern *pattern);

struct filter_tally {
    size_t dropped, all;
};

// A context is matched as `main:3 @ parse`.
struct filter_tally profile_filter_names(struct profile *profile, const struct name_pattern *wanted,
                                         const struct name_pattern *unwanted);

// Another tool's way to say what one of profmill's commands does.
#pragma once

#include "pipeline/cli/options.h"

enum meaning {
    MEANS_OPTION,  // These names replace those of the option `detail`.
    MEANS_SETTING, // A flag that stands for `detail`, which is NAME=VALUE.
    // The rest yield to an option of the same name that the command declares.
    MEANS_NOTHING,       // A flag without effect here.
    MEANS_NOTHING_GIVEN, // The same with a value. `detail`, unless null, has the only values that are right.
    MEANS_REFUSAL,       // `detail` says why.
};

struct spelling {
    const char *names;
    enum meaning meaning;
    const char *detail;
};

// Both lists end with a null name, and either may be null.
struct dialect {
    const char *usage; // Null for the command's own.
    const struct spelling *spellings;
    const char *const *defaults; // NAME=VALUE, for each option that the command line does not give.
    bool takes_no_arguments;
};

// Parses a command line in the dialect, and leaves the dialect's names in the set.
bool dialect_parse(const struct dialect *dialect, struct option_set *set, int count, char *const *words,
                   struct error *error);

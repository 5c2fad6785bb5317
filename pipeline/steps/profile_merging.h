// Reads many sample profiles and adds them up.
#pragma once

#include "pipeline/cli/command.h"
#include "pipeline/steps/inputs.h"
#include "pipeline/steps/profile_input.h"

// How many inputs must be unreadable for the merge to fail.
enum failure_mode { FAIL_NEVER, FAIL_IF_ANY, FAIL_IF_ALL };

// In the order of the enumeration.
#define FAILURE_MODE_NAMES "warn|any|all"

// `first` is the first input if that is loaded already, and else zeros; it is left empty. `total` must be empty but
// for `names`, and be freed even after a failure.
bool profiles_merge(struct run *run, const input_list *inputs, struct profile_file *first, enum failure_mode mode,
                    struct profile *total);

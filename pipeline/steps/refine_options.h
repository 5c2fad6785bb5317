// llvm-profgen's options for the refine stage.
#pragma once

#include "pipeline/cli/options.h"
#include "stages/refine/refine.h"

// Also sets the defaults.
void declare_refine_options(struct option_set *set, struct refine_options *options);

// Only the --profile-summary-* options, with their defaults.
void declare_threshold_options(struct option_set *set, struct count_threshold *hot, struct count_threshold *cold);

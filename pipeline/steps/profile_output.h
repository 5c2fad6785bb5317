// The one way in which commands write a sample profile.
#pragma once

#include "pipeline/steps/output_options.h"

// Applies the symbol list options to the profile, and writes it whole or not at all. The size limit drops symbols
// from the end of `profile->symbols`, so put those with the least code last. Safe on any thread.
bool profile_write(struct profile *profile, const struct output_options *options, const char *path, int threads,
                   struct warnings *warnings, struct error *error);

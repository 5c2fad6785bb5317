// From a profile with inlinees or contexts to a flat one.
#pragma once

#include "formats/sample/profile.h"

// Leaves one top-level record for each function, without inlinees or contexts. Clears `has_contexts`.
void profile_flatten(struct profile *profile);
// The same as a new profile, without the symbol list.
struct profile profile_flattened(const struct profile *profile);

// Conversions between the layouts of a profile: contexts, nested inlinees, and flat.
#pragma once

#include "formats/sample/profile.h"

// Turns each context into an inlinee of its caller's record, or adds it to the top level if the caller has none.
// With `copy_to_base`, an inlinee is added to the top level as well. Clears `has_contexts`.
void profile_nest(struct profile *profile, bool copy_to_base, int threads);

// Leaves one top-level record for each function, without inlinees or contexts. Clears `has_contexts`.
void profile_flatten(struct profile *profile);
// The same as a new profile, without the symbol list.
struct profile profile_flattened(const struct profile *profile);

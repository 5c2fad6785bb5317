// From a profile with contexts to one with nested inlinees.
#pragma once

#include "formats/sample/profile.h"

// Turns each context into an inlinee of its caller's record, or adds it to the top level if the caller has none.
// With `copy_to_base`, an inlinee is added to the top level as well. Clears `has_contexts`.
void profile_nest(struct profile *profile, bool copy_to_base, int threads);

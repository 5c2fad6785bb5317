// Reads LLVM's text sample profiles.
#pragma once

#include "formats/sample/record_sum.h"

// Whether the first line that says something starts a function.
bool text_is_profile(struct bytes start);
// `sum` absorbs into the profile.
bool text_read(struct bytes file, struct profile *profile, int threads, struct record_sum *sum, struct error *error);

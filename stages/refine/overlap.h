// How alike two profiles are.
#pragma once

#include "formats/sample/profile.h"

// The share of the counts, from 0 to 1, that two profiles of one name pool spread alike over the lines of their
// functions, whatever was inlined and whichever contexts they have.
double profile_flat_overlap(const struct profile *base, const struct profile *test, int threads);

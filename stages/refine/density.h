// Whether a profile has enough samples: a function's density is the mean count of its lines.
#pragma once

#include "formats/sample/profile.h"

// The densest functions that hold `cutoff` millionths of the counts all have at least the density `value`.
struct density {
    double value; // Zero for an empty profile.
    int cutoff;
};

struct density profile_density(const struct profile *profile, int cutoff, int threads);

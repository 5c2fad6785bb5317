// From the addresses of a raw dump to frames, allocation sites and call sites.
#pragma once

#include "formats/memprof/heap_profile.h"
#include "formats/memprof/raw.h"
#include "stages/program/program.h"

// Adds to the profile. Frames outside the program, in the profiler's runtime or without debug info are left out, and
// so is an allocation that has no other, which the profile's `raw_coverage` counts. Sites may repeat.
bool raw_dump_convert(struct heap_profile *profile, const struct raw_dump *dump, struct program *program, int threads,
                      struct error *error);

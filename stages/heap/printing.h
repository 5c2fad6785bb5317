#pragma once

#include "formats/memprof/heap_profile.h"
#include "stages/encode/shards.h"

// Writes the YAML that llvm-profdata 22 prints, with the fields of `schema`.
void heap_profile_print(const struct heap_profile *profile, uint32_t schema, int threads, struct sink *sink);

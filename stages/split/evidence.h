// What a binary's instructions say about samples whose origin the trace leaves in doubt. Each thread keeps its own
// answers. Addresses are the binary's own, or ADDRESS_OUTSIDE.
#pragma once

#include "stages/split/split.h"

// Set `wanted` and zero the rest.
struct evidence {
    const struct wanted *wanted;
    uint64_t *branches, *frames; // Recent answers.
};

// False if the branches, or without any the address, cannot come from this binary.
bool evidence_sample_fits(struct evidence *evidence, uint32_t binary, const struct sample *sample);

// Whether a call stands before `frame` that may have led to `inner`. With ADDRESS_OUTSIDE, any call may.
bool evidence_is_caller(struct evidence *evidence, uint32_t binary, uint64_t frame, uint64_t inner);

void evidence_free(struct evidence *evidence);

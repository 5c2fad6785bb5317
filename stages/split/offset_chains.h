// Some versions of perf script, 6.1 among them, print the frames of a call chain as offsets into their files, and
// name the files only with the dso column.
#pragma once

#include "formats/perf/trace.h"
#include "stages/split/evidence.h"
#include "stages/split/processes/address_space.h"

struct printed_chain {
    const struct trace_sample *sample;
    const uint8_t *base;
    const struct mapping *mapping; // Of the binary whose frames are wanted.
};

// `frames` holds the chain as it is if the text has addresses. If it has offsets, they replace it.
void mend_offset_chain(struct evidence *evidence, struct printed_chain printed, uint64_t *frames, size_t length);

// The run-time address at which a sample with a chain was taken. `mapping` may be null.
uint64_t offset_chain_leaf(const struct wanted *wanted, const struct trace_sample *sample, const uint8_t *base,
                           const struct mapping *mapping);

// The pseudo probes of chosen functions.
#pragma once

#include "base/key_index.h"
#include "formats/binary/pseudo_probes.h"
#include "stages/program/functions.h"

struct probe_table {
    const struct probe_frame *frames; // In the order of the file, so callers come first.
    size_t frame_count;
    const struct probe *by_frame;
    const struct probe *const *by_address; // Those of one address are in the order of the file.
    size_t probe_count;
    struct key_index addresses; // Of `by_address`.
};

// Not while other threads use the program. Null on failure; the program owns the table.
const struct probe_table *program_load_probes(struct program *program, const struct function *const *functions,
                                              size_t function_count, struct error *error);

// The position in `by_address` of the first probe at or after `address`.
size_t probe_position(const struct probe_table *table, uint64_t address);
// Null if the instruction has no call probe.
const struct probe *call_probe_at(const struct probe_table *table, uint64_t address);

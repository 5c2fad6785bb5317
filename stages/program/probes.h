// The pseudo probes of chosen functions.
#pragma once

#include "stages/program/functions.h"

// A function's own code, or one inlined copy of a function, as the probes see it.
struct probe_frame {
    const struct probe_frame *caller; // Null for the outermost.
    const struct name *name;          // From the descriptor.
    uint64_t checksum;
    uint32_t call_index;               // The caller's probe at the call.
    uint32_t id;                       // Its place in the table's `frames`.
    uint32_t first_probe, probe_count; // Its own probes, within the table's `by_frame`.
};

enum probe_kind { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL };

enum { ENTRY_PROBE_INDEX = 1 };

struct probe {
    uint64_t address;
    const struct probe_frame *frame;
    uint32_t index, discriminator;
    enum probe_kind kind;
};

struct probe_table {
    const struct probe_frame *frames; // In the order of the file, so callers come first.
    size_t frame_count;
    const struct probe *by_frame;
    const struct probe *const *by_address; // Those of one address are in the order of the file.
    size_t probe_count;
};

// Not while other threads use the program. Null on failure; the program owns the table.
const struct probe_table *program_load_probes(struct program *program, const struct function *const *functions,
                                              size_t function_count, struct error *error);

// The position in `by_address` of the first probe at or after `address`.
size_t probe_position(const struct probe_table *table, uint64_t address);
// Null if the instruction has no call probe.
const struct probe *call_probe_at(const struct probe_table *table, uint64_t address);

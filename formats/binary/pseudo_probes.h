// The sections .pseudo_probe_desc and .pseudo_probe. The second is a row of trees, one for each function, with no
// lengths: all of it is scanned, and then the wanted trees can be decoded apart from each other.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "base/names.h"

// A function's own code, or one inlined copy of a function, as the probes see it.
struct probe_frame {
    const struct probe_frame *caller; // Null for the outermost.
    const struct name *name;          // From the descriptor.
    uint64_t guid, checksum;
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

struct probe_descriptor {
    uint64_t checksum;
    struct bytes name;
};

struct probe_descriptors {
    MAP(uint64_t, struct probe_descriptor) by_guid;
};

// Adds to what is there. Of two descriptors with one GUID, the first counts.
bool probe_descriptors_read(struct probe_descriptors *descriptors, struct bytes section, struct error *error);

struct probe_tree {
    struct bytes bytes;
    uint32_t first_frame, first_probe, frame_count, probe_count;
    // Old compilers count on from the previous tree's last address.
    bool continues;
    uint64_t previous_address;
};

// All zeros wants nothing.
struct probe_forest {
    MAP(uint64_t, bool) wanted;               // By the GUID of the outermost function.
    MAP(uint64_t, uint64_t) symbol_addresses; // By the GUID of the symbol's whole name.
    VECTOR(struct probe_tree) trees;
    uint32_t frame_count, probe_count;
};

// Checks the section, and adds its wanted trees.
bool probe_forest_scan(struct probe_forest *forest, struct bytes section, struct error *error);
// Fills the tree's part of the arrays, except for the frames' names and checksums. Threads may decode different trees
// at once. Probes that count from an unknown symbol get addresses that no code has.
void probe_forest_decode(const struct probe_forest *forest, const struct probe_tree *tree, struct probe_frame *frames,
                         struct probe *probes);
void probe_forest_free(struct probe_forest *forest);

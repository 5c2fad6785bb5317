// The executable segments of the guest, found as its code first runs.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_MAPPINGS = 512, PATH_SIZE = 512, BUILD_ID_SIZE = 20 };

struct mapping {
    uint64_t start, end; // Guest addresses, rounded to pages.
    uint64_t offset, inode;
    char path[PATH_SIZE];
    uint8_t build_id[BUILD_ID_SIZE], build_id_size;
};

struct mappings {
    struct mapping items[MAX_MAPPINGS];
    size_t count;
};

// Adds and returns the segment that holds `address`, which QEMU keeps at `host_address`.
// Returns null if it is known already, or is no part of an ELF file.
const struct mapping *mappings_discover(struct mappings *mappings, uint64_t address, uintptr_t host_address);

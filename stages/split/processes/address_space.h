// What a process has mapped at one moment. A space never changes: adding a mapping gives a new space that shares
// most of the old one's memory, so a fork costs nothing and any thread may keep reading an old one. Null is empty.
#pragma once

#include "base/arena.h"
#include "stages/split/wanted.h"

// How sure it is that a mapping holds the wanted binary's code.
enum trust {
    TRUST_FULL,
    TRUST_WATCHED, // Every sample is taken, but the trace is refused if many do not fit the instructions.
    TRUST_NAME,    // Only samples that fit are taken, and the trace is refused if some do and many do not.
    TRUST_SHARED,  // Other code may be at the same addresses; only samples that fit are taken.
};

struct mapping {
    uint64_t start, size;
    uint64_t bias; // An address plus this is the binary's own.
    struct trace_file *file;
    uint32_t binary; // NO_BINARY unless it is wanted.
    int32_t pid;     // Of the process that made it.
    enum trust trust;
};

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start < mapping->size;
}

static inline uint64_t mapping_end(const struct mapping *mapping)
{
    return mapping->start + mapping->size;
}

struct space;

// The mapping replaces whatever it covers. It must not be empty, nor reach the end of all addresses.
const struct space *space_with(struct arena *arena, const struct space *space, struct mapping mapping);
// Without the mapping that starts there, which must exist.
const struct space *space_without(struct arena *arena, const struct space *space, uint64_t start);

// The first mapping that ends after the address, or null.
const struct mapping *space_from(const struct space *space, uint64_t address);
// The mapping that holds the address, or null.
const struct mapping *space_at(const struct space *space, uint64_t address);
// The same, and narrows [start, end) to that mapping, or to the gap in which the address lies.
const struct mapping *space_around(const struct space *space, uint64_t address, uint64_t *start, uint64_t *end);

uint32_t space_wanted_count(const struct space *space);
// Null if there is none.
const struct mapping *space_first_wanted(const struct space *space);

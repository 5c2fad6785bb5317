// From run-time addresses to a binary's own: the loop that every branch of a trace goes through.
#pragma once

#include "stages/split/processes/address_space.h"
#include "stages/split/split.h"

static inline uint64_t translate_address(const struct mapping *mapping, uint64_t address)
{
    return mapping_holds(mapping, address) ? address + mapping->bias : ADDRESS_OUTSIDE;
}

// Keeps the branches that have an end within the mapping, and returns how many. `kept` has room for all.
size_t translate_branches(const struct mapping *mapping, const uint8_t *branches, size_t count, size_t branch_size,
                          struct branch *kept);

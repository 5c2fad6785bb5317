// From run-time addresses to a binary's own: the loop that every branch of a trace goes through.
#pragma once

#include "formats/counts/counts.h"
#include "stages/split/address_space.h"

static inline uint64_t translate_address(const struct mapping *mapping, uint64_t address)
{
    return mapping_holds(mapping, address) ? address + mapping->bias : ADDRESS_OUTSIDE;
}

// Puts the source and the target of each branch into `ends`. Returns whether any of them is within the mapping.
bool translate_branches(const struct mapping *mapping, const uint8_t *branches, size_t count, size_t branch_size,
                        uint64_t *ends);

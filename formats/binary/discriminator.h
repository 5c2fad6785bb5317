// What Clang packs into a DWARF discriminator.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// An ordinary one holds a base, a duplication factor and a copy id, from bit 0 up. Each takes 1, 7 or 14 bits.
static inline uint32_t discriminator_first_part(uint32_t bits)
{
    enum { LOW_BITS = 0x1f, HIGH_BITS = 0xfe0, IS_LONG = 0x40 };
    if (bits & 1)
        return 0;
    return ((bits >> 1) & LOW_BITS) | (bits & IS_LONG ? (bits >> 2) & HIGH_BITS : 0);
}

static inline uint32_t discriminator_later_parts(uint32_t bits)
{
    enum { SHORT_PART = 7, LONG_PART = 14, IS_LONG = 0x40 };
    if (bits & 1)
        return bits >> 1;
    return bits >> (bits & IS_LONG ? LONG_PART : SHORT_PART);
}

// A call's discriminator in a binary with pseudo probes has its three lowest bits set, and some other.
static inline bool is_probe_discriminator(uint32_t discriminator)
{
    enum { MARK = 7 };
    return (discriminator & MARK) == MARK && discriminator != MARK;
}

enum { PROBE_DISCRIMINATOR_HAS_BASE = 1 << 28 };

static inline uint32_t probe_discriminator_index(uint32_t discriminator)
{
    return (discriminator >> 3) & (discriminator & PROBE_DISCRIMINATOR_HAS_BASE ? 0x1fff : 0xffff);
}

// What a profile keys a line by. A flow-sensitive discriminator is kept whole.
static inline uint32_t base_discriminator(uint32_t discriminator, bool is_flow_sensitive)
{
    if (is_flow_sensitive)
        return discriminator;
    if (!is_probe_discriminator(discriminator))
        return discriminator_first_part(discriminator);
    return discriminator & PROBE_DISCRIMINATOR_HAS_BASE ? (discriminator >> 16) & 7
                                                        : probe_discriminator_index(discriminator);
}

// How many copies of a line unrolling or vectorizing made; a line's count is multiplied by it.
static inline uint32_t duplication_factor(uint32_t discriminator, bool is_flow_sensitive)
{
    uint32_t factor = is_flow_sensitive ? 0 : discriminator_first_part(discriminator_later_parts(discriminator));
    return factor ? factor : 1;
}

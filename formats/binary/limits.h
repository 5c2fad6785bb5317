// What a binary may ask of its readers. docs/limits.md states these.
#pragma once

enum {
    LARGEST_SECTION_GIB = 64,
    LARGEST_INFLATION = 1032, // The most that zlib can do.
    DEEPEST_INLINING = 1000,
    MOST_ATTRIBUTES = 256, // Of one DWARF entry.
    LONGEST_REFERENCE_CHAIN = 32,
};

#define TOO_DEEPLY_INLINED "calls are inlined more than 1000 deep, which is the limit"

// What a binary may ask of its readers. docs/limits.md states these.
#pragma once

enum {
    LARGEST_SECTION_GIB = 64,
    LARGEST_INFLATION = 1032, // The most that zlib can do.
    DEEPEST_INLINING = 1000,
    MOST_ATTRIBUTES = 256, // Of one DWARF entry.
    LONGEST_REFERENCE_CHAIN = 32,
    // Entries may share names, lists and tables, so a small file could ask for any amount of work.
    MOST_READINGS = 64,
    FREE_READING_MIB = 16,
};

#define TOO_DEEPLY_INLINED "calls are inlined more than 1000 deep, which is the limit"
#define TOO_MUCH_SHARING "shared data would be read more than 64 times over, which is the limit"

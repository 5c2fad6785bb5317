// The addresses that an entry covers.
#pragma once

#include "formats/binary/dwarf_entry.h"

struct address_range {
    uint64_t start, end; // `end` is excluded.
};

struct address_ranges {
    struct address_range *items;
    size_t count, capacity;
};

// Linkers leave the debug info of discarded code behind, at addresses such as 0 and -1.
static inline bool is_live_range(struct address_range range, struct address_range code)
{
    return range.start < range.end && range.start >= code.start && range.start < code.end;
}

// Appends, to a vector, the entry's ranges that start within `code`.
bool dwarf_ranges(const struct dwarf_unit *unit, const struct dwarf_entry *entry, struct address_range code,
                  struct address_ranges *ranges, struct error *error);

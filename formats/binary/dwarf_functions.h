// The functions of a unit that have code.
#pragma once

#include "formats/binary/dwarf_ranges.h"

struct dwarf_function {
    uint64_t offset; // Of its entry, within the unit.
    struct dwarf_description description;
    size_t first_range, range_count;
};

// All zeros is empty.
struct dwarf_functions {
    VECTOR(struct dwarf_function) functions; // In the order of the unit; each has a name and a range.
    struct address_ranges ranges;
};

bool dwarf_functions_read(struct dwarf_functions *found, const struct dwarf_unit *unit, struct address_range code,
                          struct error *error);
void dwarf_functions_free(struct dwarf_functions *found);

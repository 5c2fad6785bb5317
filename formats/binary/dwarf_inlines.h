// The calls that were inlined into one function, and which of them each of its addresses belongs to.
#pragma once

#include "formats/binary/dwarf_ranges.h"

// The function itself comes first, and callers before what they call.
struct dwarf_frame {
    uint32_t caller, depth;
    uint32_t description; // An index into `descriptions`.
    uint32_t call_line, call_column, call_discriminator;
};

struct dwarf_span {
    uint64_t start, end;
    uint32_t frame;
};

struct origin_key {
    uint64_t value_class, value;
};

// All zeros is empty.
struct dwarf_inlines {
    VECTOR(struct dwarf_frame) frames;
    MAP(struct origin_key, struct dwarf_description) descriptions; // One for all copies of a function.
    VECTOR(struct dwarf_span) spans;                               // Sorted and disjoint.
};

// `offset` is that of a dwarf_function. What is inlined into a frame without a name counts as that frame.
bool dwarf_inlines_read(struct dwarf_inlines *inlines, const struct dwarf_unit *unit, uint64_t offset,
                        struct address_range code, struct error *error);
void dwarf_inlines_free(struct dwarf_inlines *inlines);

// How DWARF encodes the value of an attribute.
#pragma once

#include "base/cursor.h"

// What the sizes of a unit's values depend on.
struct dwarf_encoding {
    uint16_t version;
    uint8_t address_size, offset_size;
};

// What a value's number means.
enum value_class {
    VALUE_ABSENT,
    VALUE_CONSTANT, // Also an offset whose attribute tells the section.
    VALUE_ADDRESS,
    VALUE_ADDRESS_INDEX,
    VALUE_ADDRESS_INDEX_AND_OFFSET, // The index is the low half.
    VALUE_INLINE_STRING,            // The number of bytes from the string to the end of the unit.
    VALUE_STRING_OFFSET,
    VALUE_LINE_STRING_OFFSET,
    VALUE_ALTERNATE_STRING_OFFSET,
    VALUE_STRING_INDEX,
    VALUE_UNIT_REFERENCE,
    VALUE_FILE_REFERENCE,
    VALUE_ALTERNATE_REFERENCE,
    VALUE_LIST_INDEX,
    VALUE_OTHER,
};

// Sizes up to LARGEST_FIXED_SIZE are numbers of bytes; these are the other ways to find a value's end.
enum {
    LARGEST_FIXED_SIZE = 16,
    SIZE_ULEB,
    SIZE_SLEB,
    SIZE_STRING,
    SIZE_BLOCK1,
    SIZE_BLOCK2,
    SIZE_BLOCK4,
    SIZE_BLOCK,
    SIZE_INDEX_AND_OFFSET,
    SIZE_INDIRECT,
};

struct dwarf_form {
    uint8_t size;
    uint8_t value_class; // VALUE_ABSENT for a form that is unknown.
};

struct dwarf_form dwarf_form(uint64_t code, struct dwarf_encoding encoding);

// An unknown form fails the cursor. An indirect one is replaced by the form that it names.
uint64_t dwarf_form_read(struct dwarf_form *form, struct dwarf_encoding encoding, struct cursor *cursor);

// Takes the length that starts a unit or table, and returns what it covers.
struct cursor dwarf_contribution(struct cursor *cursor, uint8_t *offset_size);

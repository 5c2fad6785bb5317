// Abbreviation tables, compiled into the steps that pass over an entry and the steps that read it.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "formats/binary/dwarf_codes.h"
#include "formats/binary/dwarf_forms.h"

// The attributes that are read at all.
enum dwarf_field {
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW_ADDRESS,
    FIELD_HIGH_ADDRESS,
    FIELD_RANGES,
    FIELD_ORIGIN, // The abstract origin or the specification.
    FIELD_FIRST_LINE,
    FIELD_CALL_LINE,
    FIELD_CALL_COLUMN,
    FIELD_DISCRIMINATOR,
    FIELD_LANGUAGE,
    FIELD_LINE_TABLE,
    FIELD_DIRECTORY,
    FIELD_SPLIT_NAME,
    FIELD_SPLIT_ID,
    FIELD_ADDRESS_BASE,
    FIELD_STRING_BASE,
    FIELD_RANGE_LIST_BASE,
    FIELD_SPLIT_RANGES_BASE,
    FIELD_IGNORED,
    FIELD_COUNT,
};

struct dwarf_step {
    uint16_t gap; // The bytes of fixed size to pass over first.
    struct dwarf_form form;
    uint8_t field;
    uint64_t implicit_value;
};

struct dwarf_steps {
    const struct dwarf_step *items;
    uint16_t count, last_gap;
};

struct abbreviation {
    uint64_t code;
    uint32_t tag;
    bool has_children, has_code;
    struct dwarf_steps skipping, reading;
};

static inline bool is_function_with_code(const struct abbreviation *abbreviation)
{
    return abbreviation->has_code && abbreviation->tag == DW_TAG_SUBPROGRAM;
}

struct abbreviation_table {
    VECTOR(struct abbreviation) by_code;
    struct arena steps;
    // By an entry's first byte: its whole size, if that is fixed and it is no function with code; else zero.
    uint8_t plain_sizes[UINT8_MAX + 1];
};

// The table starts out as all zeros, and must be freed even after a failure.
bool abbreviation_table_read(struct abbreviation_table *table, struct cursor *cursor, struct dwarf_encoding encoding,
                             struct error *error);
void abbreviation_table_free(struct abbreviation_table *table);

const struct abbreviation *abbreviation_search(const struct abbreviation_table *table, uint64_t code);

// Null if the code is unknown. Compilers count from one, without gaps.
static inline const struct abbreviation *abbreviation_find(const struct abbreviation_table *table, uint64_t code)
{
    if (code - 1 < table->by_code.count && table->by_code.items[code - 1].code == code)
        return &table->by_code.items[code - 1];
    return abbreviation_search(table, code);
}

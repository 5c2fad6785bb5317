// A unit's line table, without the file names, which a profile has no use for.
#pragma once

#include "formats/binary/dwarf_ranges.h"

struct line_row {
    uint32_t offset; // From the start of the sequence.
    uint32_t line, column, discriminator;
};

struct line_sequence {
    struct address_range range;
    size_t first_row, row_count;
};

// All zeros is an empty table.
struct line_table {
    VECTOR(struct line_sequence) sequences; // By their ends.
    VECTOR(struct line_row) rows;
};

// Keeps the sequences that start within `code`. A failure leaves the table empty.
bool line_table_read(struct line_table *table, const struct dwarf_unit *unit, struct address_range code,
                     struct error *error);
void line_table_free(struct line_table *table);

// Where a search ended, in any table. One for a slightly higher address is then quick.
struct line_hint {
    size_t sequence, row;
};

// The row for an address, all zeros if there is none. It holds up to `*end`.
struct line_row line_table_find(const struct line_table *table, uint64_t address, struct line_hint *hint,
                                uint64_t *end);

// Walking a unit's entries, and what their attributes mean. Cursors run to the end of the unit.
#pragma once

#include "formats/binary/dwarf_file.h"

static inline const struct abbreviation_table *dwarf_table(const struct dwarf_unit *unit)
{
    return &unit->file->tables.entries[unit->table_index].value;
}

// Starts an entry, which must then be skipped or read. Null at the end of a list of children, and on a failure.
static inline const struct abbreviation *dwarf_next(const struct abbreviation_table *table, struct cursor *cursor)
{
    uint64_t code = cursor_uleb(cursor);
    const struct abbreviation *abbreviation = code ? abbreviation_find(table, code) : NULL;
    if (code && !abbreviation)
        cursor_fail(cursor);
    return abbreviation;
}

// Most of the time of indexing is spent here, so the common forms never move the cursor out of its registers.
static inline __attribute__((always_inline)) void
dwarf_skip(const struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor)
{
    const struct dwarf_steps *steps = &abbreviation->skipping;
    for (size_t i = 0; i < steps->count; i++) {
        struct dwarf_form form = steps->items[i].form;
        cursor_skip(cursor, steps->items[i].gap);
        if (form.size == SIZE_ULEB || form.size == SIZE_BLOCK) {
            uint64_t number = cursor_uleb(cursor);
            cursor_skip(cursor, form.size == SIZE_BLOCK ? number : 0);
        } else {
            struct cursor copy = *cursor;
            dwarf_form_read(&form, unit->encoding, &copy);
            *cursor = copy;
        }
    }
    cursor_skip(cursor, steps->last_gap);
}

void dwarf_read(const struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor,
                struct dwarf_entry *entry);

static inline bool dwarf_has(const struct dwarf_entry *entry, enum dwarf_field field)
{
    return entry->classes[field] != VALUE_ABSENT;
}

// Zero unless the field is a constant or an offset.
static inline uint64_t dwarf_number(const struct dwarf_entry *entry, enum dwarf_field field)
{
    return entry->classes[field] == VALUE_CONSTANT ? entry->values[field] : 0;
}

// Each is false or null if the field is absent, of another class or out of bounds.
const char *dwarf_string(const struct dwarf_unit *unit, const struct dwarf_entry *entry, enum dwarf_field field);
bool dwarf_address(const struct dwarf_unit *unit, const struct dwarf_entry *entry, enum dwarf_field field,
                   uint64_t *address);

// Item `index` of a table of numbers.
bool dwarf_table_item(struct bytes table, uint64_t index, size_t item_size, uint64_t *item);

// What a function's entry says of it, with the entries that it refers to.
struct dwarf_description {
    const char *name; // The linkage name, or else the plain one. May be null.
    bool has_linkage_name;
    uint32_t first_line;
};

bool dwarf_describe(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                    struct dwarf_description *description, struct error *error);

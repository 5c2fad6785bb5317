#include "formats/binary/dwarf_entry.h"

#include "formats/binary/limits.h"

void dwarf_read(const struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor,
                struct dwarf_entry *entry)
{
    const struct dwarf_steps *steps = &abbreviation->reading;
    memset(entry->classes, VALUE_ABSENT, sizeof entry->classes);
    for (size_t i = 0; i < steps->count; i++) {
        const struct dwarf_step *step = &steps->items[i];
        struct dwarf_form form = step->form;
        cursor_skip(cursor, step->gap);
        entry->values[step->field] = dwarf_form_read(&form, unit->encoding, cursor) + step->implicit_value;
        entry->classes[step->field] = form.value_class;
    }
    cursor_skip(cursor, steps->last_gap);
    if (cursor->overrun)
        memset(entry->classes, VALUE_ABSENT, sizeof entry->classes);
}

bool dwarf_table_item(struct bytes table, uint64_t index, size_t item_size, uint64_t *item)
{
    struct cursor cursor = cursor_from(table, saturating_multiply(index, item_size));
    *item = item_size == sizeof(uint32_t) ? cursor_u32(&cursor) : cursor_u64(&cursor);
    return !cursor.overrun;
}

const char *dwarf_string(const struct dwarf_unit *unit, const struct dwarf_entry *entry, enum dwarf_field field)
{
    const struct dwarf_file *file = unit->file;
    uint64_t offset = 0;
    switch (entry->classes[field]) {
    case VALUE_INLINE_STRING:
        return (const char *)unit->bytes.data + (unit->bytes.size - entry->values[field]);
    case VALUE_STRING_OFFSET:
        return string_at(file->sections[DWARF_STRINGS], entry->values[field]);
    case VALUE_LINE_STRING_OFFSET:
        return string_at(file->sections[DWARF_LINE_STRINGS], entry->values[field]);
    case VALUE_ALTERNATE_STRING_OFFSET:
        return file->alternate ? string_at(file->alternate->sections[DWARF_STRINGS], entry->values[field]) : NULL;
    case VALUE_STRING_INDEX:
        if (!dwarf_table_item(unit->string_offsets, entry->values[field], unit->encoding.offset_size, &offset))
            return NULL;
        return string_at(file->sections[DWARF_STRINGS], offset);
    default:
        return NULL;
    }
}

bool dwarf_address(const struct dwarf_unit *unit, const struct dwarf_entry *entry, enum dwarf_field field,
                   uint64_t *address)
{
    switch (entry->classes[field]) {
    case VALUE_ADDRESS:
        *address = entry->values[field];
        return true;
    case VALUE_ADDRESS_INDEX:
        return dwarf_table_item(unit->addresses, entry->values[field], unit->encoding.address_size, address);
    case VALUE_ADDRESS_INDEX_AND_OFFSET:
        if (!dwarf_table_item(unit->addresses, (uint32_t)entry->values[field], unit->encoding.address_size, address))
            return false;
        *address += entry->values[field] >> 32;
        return true;
    default:
        return false;
    }
}

// Reads the entry's origin into `origin`, which may be the entry itself. Returns its unit, or null on a failure.
static const struct dwarf_unit *read_origin(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                                            struct dwarf_entry *origin)
{
    uint64_t offset = entry->values[FIELD_ORIGIN];
    if (entry->classes[FIELD_ORIGIN] != VALUE_UNIT_REFERENCE) {
        bool is_here = entry->classes[FIELD_ORIGIN] == VALUE_FILE_REFERENCE;
        const struct dwarf_file *file = is_here ? unit->file : unit->file->alternate;
        if (!file || !(unit = dwarf_file_unit_at(file, offset)))
            return NULL;
        offset -= unit->offset;
    }
    struct cursor cursor = cursor_from(unit->bytes, offset);
    const struct abbreviation *abbreviation = dwarf_next(dwarf_table(unit), &cursor);
    if (!abbreviation || offset < unit->header_size)
        return NULL;
    dwarf_read(unit, abbreviation, &cursor, origin);
    return cursor.overrun ? NULL : unit;
}

static bool has_origin(const struct dwarf_entry *entry)
{
    uint8_t class = entry->classes[FIELD_ORIGIN];
    return class == VALUE_UNIT_REFERENCE || class == VALUE_FILE_REFERENCE || class == VALUE_ALTERNATE_REFERENCE;
}

// The nearest entry wins, but any linkage name is better than a plain one.
static bool take_name(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                      struct dwarf_description *description)
{
    if (!description->has_linkage_name && dwarf_has(entry, FIELD_LINKAGE_NAME)) {
        description->has_linkage_name = true;
        description->name = dwarf_string(unit, entry, FIELD_LINKAGE_NAME);
    } else if (!description->name && dwarf_has(entry, FIELD_NAME)) {
        description->name = dwarf_string(unit, entry, FIELD_NAME);
    } else {
        return true;
    }
    return description->name != NULL;
}

static bool spend_on_name(const struct dwarf_unit *unit, const char *name, struct error *error)
{
    enum { LONG_NAME = 1024 };
    size_t length = name ? strlen(name) : 0;
    return length < LONG_NAME || dwarf_unit_spend(unit, length, error);
}

bool dwarf_describe(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                    struct dwarf_description *description, struct error *error)
{
    *description = (struct dwarf_description){0};
    bool has_first_line = false;
    struct dwarf_entry origin;
    for (size_t i = 0; i < LONGEST_REFERENCE_CHAIN; i++) {
        if (!take_name(unit, entry, description))
            return dwarf_unit_fail(unit, "a function's name lies outside the string table", error);
        if (!has_first_line) {
            has_first_line = dwarf_has(entry, FIELD_FIRST_LINE);
            description->first_line = (uint32_t)dwarf_number(entry, FIELD_FIRST_LINE);
        }
        if (!has_origin(entry) || (has_first_line && description->has_linkage_name))
            return spend_on_name(unit, description->name, error);
        const struct dwarf_unit *origin_unit = read_origin(unit, entry, &origin);
        if (!origin_unit)
            return dwarf_unit_fail(unit, "a function refers to an entry that does not exist", error);
        unit = origin_unit;
        entry = &origin;
    }
    return dwarf_unit_fail(unit, "a function's entries refer to each other without end", error);
}

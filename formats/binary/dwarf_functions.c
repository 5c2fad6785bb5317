#include "formats/binary/dwarf_functions.h"

// Nineteen in twenty entries are passed here, with two loads each.
static inline void pass_plain_entries(const struct abbreviation_table *table, struct cursor *cursor)
{
    enum { FETCH_AHEAD = 1024 };
    if (cursor->left <= FETCH_AHEAD)
        return;
    const uint8_t *at = cursor->at;
    const uint8_t *end = at + (cursor->left - FETCH_AHEAD);
    for (size_t size = 0; at < end && (size = table->plain_sizes[*at]); at += size)
        __builtin_prefetch(at + FETCH_AHEAD);
    cursor_skip(cursor, (size_t)(at - cursor->at));
}

// Stops at the start of the next function with code. Those can nest anywhere, so every entry is visited.
static struct cursor find_function(const struct dwarf_unit *unit, struct cursor cursor)
{
    const struct abbreviation_table *table = dwarf_table(unit);
    while (cursor.left) {
        pass_plain_entries(table, &cursor);
        struct cursor start = cursor;
        const struct abbreviation *abbreviation = dwarf_next(table, &cursor);
        if (!abbreviation)
            continue;
        if (is_function_with_code(abbreviation))
            return start;
        dwarf_skip(unit, abbreviation, &cursor);
    }
    return cursor;
}

static bool add_function(struct dwarf_functions *found, const struct dwarf_unit *unit, struct cursor *cursor,
                         struct address_range code, struct error *error)
{
    struct dwarf_function function = {.offset = unit->bytes.size - cursor->left, .first_range = found->ranges.count};
    struct dwarf_entry entry;
    dwarf_read(unit, dwarf_next(dwarf_table(unit), cursor), cursor, &entry);
    if (!dwarf_ranges(unit, &entry, code, &found->ranges, error))
        return false;
    function.range_count = found->ranges.count - function.first_range;
    if (function.range_count && !dwarf_describe(unit, &entry, &function.description, error))
        return false;
    if (function.description.name && *function.description.name)
        vector_push(&found->functions, function);
    return true;
}

bool dwarf_functions_read(struct dwarf_functions *found, const struct dwarf_unit *unit, struct address_range code,
                          struct error *error)
{
    struct cursor cursor = cursor_from(unit->bytes, unit->header_size);
    while ((cursor = find_function(unit, cursor)).left)
        if (!add_function(found, unit, &cursor, code, error))
            return false;
    return !cursor.overrun || dwarf_unit_fail(unit, "an entry is damaged", error);
}

void dwarf_functions_free(struct dwarf_functions *found)
{
    vector_free(&found->functions);
    vector_free(&found->ranges);
}

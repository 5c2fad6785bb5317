#include "formats/binary/dwarf_split.h"

#include "formats/binary/dwarf_codes.h"
#include "formats/binary/dwarf_entry.h"

// The index of a package: a hash table from ids to rows, and for each row an offset and a size in each section.
struct package_index {
    uint16_t version;
    uint32_t column_count, row_count, slot_count;
    struct bytes ids, rows, columns, offsets, sizes;
};

static bool read_index(struct package_index *index, struct bytes section)
{
    struct cursor cursor = cursor_over(section);
    index->version = (uint16_t)cursor_u32(&cursor);
    index->column_count = cursor_u32(&cursor);
    index->row_count = cursor_u32(&cursor);
    index->slot_count = cursor_u32(&cursor);
    uint64_t row_size = index->column_count * sizeof(uint32_t);
    index->ids = cursor_bytes(&cursor, index->slot_count * sizeof(uint64_t));
    index->rows = cursor_bytes(&cursor, index->slot_count * sizeof(uint32_t));
    index->columns = cursor_bytes(&cursor, row_size);
    index->offsets = cursor_bytes(&cursor, saturating_multiply(index->row_count, row_size));
    index->sizes = cursor_bytes(&cursor, index->offsets.size);
    return !cursor.overrun && powerof2(index->slot_count);
}

// Zero if it is out of bounds.
static uint64_t item_of(struct bytes table, uint64_t index, size_t item_size)
{
    uint64_t item = 0;
    dwarf_table_item(table, index, item_size, &item);
    return item;
}

// Rows count from one; zero if there is none.
static uint64_t find_row(const struct package_index *index, uint64_t split_id)
{
    uint64_t stride = (split_id >> 32) | 1;
    for (uint64_t i = 0; i < index->slot_count; i++) {
        uint64_t slot = (split_id + (i * stride)) & (index->slot_count - 1);
        uint64_t row = item_of(index->rows, slot, sizeof(uint32_t));
        if (!row || item_of(index->ids, slot, sizeof(uint64_t)) == split_id)
            return row;
    }
    return 0;
}

// DWARF_SECTION_COUNT for a section that is not read.
static enum dwarf_section column_section(const struct package_index *index, size_t column)
{
    enum { DW_SECT_INFO = 1, DW_SECT_ABBREV = 3, DW_SECT_STR_OFFSETS = 6, DW_SECT_RNGLISTS = 8 };
    switch (item_of(index->columns, column, sizeof(uint32_t))) {
    case DW_SECT_INFO:
        return DWARF_INFO;
    case DW_SECT_ABBREV:
        return DWARF_ABBREVIATIONS;
    case DW_SECT_STR_OFFSETS:
        return DWARF_STRING_OFFSETS;
    case DW_SECT_RNGLISTS:
        return index->version == DWARF_NEWEST_VERSION ? DWARF_RANGE_LISTS : DWARF_SECTION_COUNT;
    default:
        return DWARF_SECTION_COUNT;
    }
}

// The index has 32 bits for an offset, and the units of a large program outgrow them. The right unit is the one of the
// right size.
static uint64_t widen_offset(struct bytes units, uint64_t offset, uint64_t size)
{
    for (; saturating_add(offset, UINT32_MAX) < units.size; offset += UINT64_C(1) << 32) {
        struct cursor cursor = cursor_from(units, offset);
        uint8_t offset_size = 0;
        if (dwarf_contribution(&cursor, &offset_size).left && units.size - cursor.left - offset == size)
            break;
    }
    return offset;
}

static bool select_row(const struct dwarf_file *package, const struct package_index *index, uint64_t row,
                       struct dwarf_file *part)
{
    part->sections[DWARF_STRINGS] = package->sections[DWARF_STRINGS];
    for (size_t column = 0; column < index->column_count; column++) {
        enum dwarf_section section = column_section(index, column);
        if (section == DWARF_SECTION_COUNT)
            continue;
        uint64_t cell = ((row - 1) * index->column_count) + column;
        uint64_t offset = item_of(index->offsets, cell, sizeof(uint32_t));
        uint64_t size = item_of(index->sizes, cell, sizeof(uint32_t));
        struct bytes whole = package->sections[section];
        struct cursor cursor = cursor_from(whole, section == DWARF_INFO ? widen_offset(whole, offset, size) : offset);
        part->sections[section] = cursor_bytes(&cursor, size);
        if (cursor.overrun)
            return false;
    }
    return row <= index->row_count;
}

bool dwarf_package_select(const struct dwarf_file *package, uint64_t split_id, struct dwarf_file *part,
                          struct error *error)
{
    part->path = package->path;
    struct package_index index;
    if (read_index(&index, package->sections[DWARF_PACKAGE_INDEX])) {
        uint64_t row = find_row(&index, split_id);
        if (!row || select_row(package, &index, row, part))
            return true;
    }
    return fail(error, "%s: not a DWARF package: its .debug_cu_index is missing or damaged", package->path);
}

bool dwarf_split_find(struct dwarf_file *file, const struct dwarf_unit *skeleton, const struct dwarf_unit **unit,
                      struct error *error)
{
    *unit = NULL;
    if (!dwarf_file_read_units(file, skeleton, error))
        return false;
    for (size_t i = 0; i < file->units.count; i++)
        if (file->units.items[i]->split_id == skeleton->split_id)
            *unit = file->units.items[i];
    return true;
}

#include "formats/binary/dwarf_ranges.h"

#include "formats/binary/dwarf_codes.h"

enum {
    DW_RLE_END_OF_LIST,
    DW_RLE_BASE_ADDRESSX,
    DW_RLE_STARTX_ENDX,
    DW_RLE_STARTX_LENGTH,
    DW_RLE_OFFSET_PAIR,
    DW_RLE_BASE_ADDRESS,
    DW_RLE_START_END,
    DW_RLE_START_LENGTH,
};

// Shorter lists cost too little to be worth counting.
enum { LONG_LIST = 32 };

struct list_reader {
    const struct dwarf_unit *unit;
    struct cursor cursor;
    uint64_t base;
};

static uint64_t read_address(struct list_reader *reader)
{
    return cursor_unsigned(&reader->cursor, reader->unit->encoding.address_size);
}

static uint64_t read_indexed_address(struct list_reader *reader)
{
    const struct dwarf_unit *unit = reader->unit;
    uint64_t address = 0;
    if (!dwarf_table_item(unit->addresses, cursor_uleb(&reader->cursor), unit->encoding.address_size, &address))
        cursor_fail(&reader->cursor);
    return address;
}

// A base of -1 marks discarded code, and must not wrap around.
static struct address_range from_base(const struct list_reader *reader, uint64_t start, uint64_t end)
{
    return (struct address_range){saturating_add(reader->base, start), saturating_add(reader->base, end)};
}

// Each is false at the end of the list, and leaves the range empty for an item that only sets the base.
static bool next_pair(struct list_reader *reader, struct address_range *range)
{
    uint64_t start = read_address(reader);
    uint64_t end = read_address(reader);
    if (start == (reader->unit->encoding.address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX))
        reader->base = end;
    else
        *range = from_base(reader, start, end);
    return start || end;
}

static bool next_item(struct list_reader *reader, struct address_range *range)
{
    struct cursor *cursor = &reader->cursor;
    uint8_t kind = cursor_u8(cursor);
    switch (kind) {
    case DW_RLE_END_OF_LIST:
        return false;
    case DW_RLE_BASE_ADDRESSX:
        reader->base = read_indexed_address(reader);
        return true;
    case DW_RLE_BASE_ADDRESS:
        reader->base = read_address(reader);
        return true;
    case DW_RLE_OFFSET_PAIR:
        range->start = cursor_uleb(cursor);
        *range = from_base(reader, range->start, cursor_uleb(cursor));
        return true;
    case DW_RLE_STARTX_ENDX:
    case DW_RLE_STARTX_LENGTH:
        range->start = read_indexed_address(reader);
        range->end = kind == DW_RLE_STARTX_ENDX ? read_indexed_address(reader) : range->start + cursor_uleb(cursor);
        return true;
    case DW_RLE_START_END:
    case DW_RLE_START_LENGTH:
        range->start = read_address(reader);
        range->end = kind == DW_RLE_START_END ? read_address(reader) : range->start + cursor_uleb(cursor);
        return true;
    default:
        cursor_fail(cursor);
        return false;
    }
}

static struct cursor find_list(const struct dwarf_unit *unit, const struct dwarf_entry *entry)
{
    uint64_t offset = entry->values[FIELD_RANGES];
    if (entry->classes[FIELD_RANGES] != VALUE_LIST_INDEX)
        return cursor_from(unit->ranges, offset);
    if (!dwarf_table_item(unit->range_offsets, offset, unit->encoding.offset_size, &offset))
        offset = UINT64_MAX;
    return cursor_from(unit->range_offsets, offset);
}

static bool read_list(const struct dwarf_unit *unit, const struct dwarf_entry *entry, struct address_range code,
                      struct address_ranges *ranges, struct error *error)
{
    struct list_reader reader = {unit, find_list(unit, entry), unit->base_address};
    size_t length = 0;
    for (;; length++) {
        struct address_range range = {0};
        if (unit->encoding.version < DWARF_NEWEST_VERSION ? !next_pair(&reader, &range) : !next_item(&reader, &range))
            break;
        if (is_live_range(range, code))
            vector_push(ranges, range);
    }
    if (reader.cursor.overrun)
        return dwarf_unit_fail(unit, "a list of address ranges is damaged", error);
    return length < LONG_LIST || dwarf_unit_spend(unit, length * sizeof(struct address_range), error);
}

bool dwarf_ranges(const struct dwarf_unit *unit, const struct dwarf_entry *entry, struct address_range code,
                  struct address_ranges *ranges, struct error *error)
{
    if (!dwarf_has(entry, FIELD_LOW_ADDRESS) || !dwarf_has(entry, FIELD_HIGH_ADDRESS))
        return !dwarf_has(entry, FIELD_RANGES) || read_list(unit, entry, code, ranges, error);
    struct address_range range = {0};
    bool is_valid = dwarf_address(unit, entry, FIELD_LOW_ADDRESS, &range.start);
    if (entry->classes[FIELD_HIGH_ADDRESS] == VALUE_CONSTANT)
        range.end = range.start + entry->values[FIELD_HIGH_ADDRESS];
    else
        is_valid &= dwarf_address(unit, entry, FIELD_HIGH_ADDRESS, &range.end);
    if (!is_valid)
        return dwarf_unit_fail(unit, "an address lies outside the address table", error);
    if (is_live_range(range, code))
        vector_push(ranges, range);
    return true;
}

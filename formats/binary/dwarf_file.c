#include "formats/binary/dwarf_file.h"

#include <inttypes.h>

#include "base/sort.h"
#include "formats/binary/dwarf_codes.h"
#include "formats/binary/dwarf_entry.h"
#include "formats/binary/limits.h"

// Split files have none of the sections without a second name, or none that matters.
static const char *const section_names[DWARF_SECTION_COUNT][2] = {
    [DWARF_INFO] = {".debug_info", ".debug_info.dwo"},
    [DWARF_STRINGS] = {".debug_str", ".debug_str.dwo"},
    [DWARF_LINES] = {".debug_line", NULL},
    [DWARF_RANGE_LISTS] = {".debug_rnglists", ".debug_rnglists.dwo"},
    [DWARF_RANGES] = {".debug_ranges", NULL},
    [DWARF_ABBREVIATIONS] = {".debug_abbrev", ".debug_abbrev.dwo"},
    [DWARF_STRING_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo"},
    [DWARF_ADDRESSES] = {".debug_addr", NULL},
    [DWARF_LINE_STRINGS] = {".debug_line_str", NULL},
    [DWARF_PACKAGE_INDEX] = {NULL, ".debug_cu_index"},
};

// What the tables of a split unit have between their length and their first item.
enum { STRING_OFFSETS_HEADER = 4, RANGE_LISTS_HEADER = 8 };

// In memory, a table is about this many times as large.
enum { ABBREVIATION_GROWTH = 8 };

struct elf_section *dwarf_section_in(const struct elf_file *elf, enum dwarf_section section, bool is_split)
{
    const char *name = section_names[section][is_split];
    return name ? elf_file_section(elf, name) : NULL;
}

bool dwarf_unit_fail(const struct dwarf_unit *unit, const char *cause, struct error *error)
{
    return fail(error, "%s: unusable debug info in the unit at offset 0x%" PRIx64 ": %s", unit->file->path,
                unit->offset, cause);
}

static bool spend(const struct dwarf_file *file, uint64_t size)
{
    uint64_t allowance = (uint64_t)FREE_READING_MIB << 20;
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        allowance += file->sections[i].size * MOST_READINGS;
    return (((struct dwarf_file *)file)->bytes_read += size) <= allowance; // Atomic, so readers may share the file.
}

bool dwarf_unit_spend(const struct dwarf_unit *unit, uint64_t size, struct error *error)
{
    return spend(unit->file, size) || dwarf_unit_fail(unit, TOO_MUCH_SHARING, error);
}

// Returns the unit's type.
static uint8_t read_header(struct dwarf_unit *unit, struct cursor *cursor, uint64_t *table_offset)
{
    struct dwarf_encoding *encoding = &unit->encoding;
    encoding->version = cursor_u16(cursor);
    if (encoding->version < DWARF_NEWEST_VERSION) {
        *table_offset = cursor_unsigned(cursor, encoding->offset_size);
        encoding->address_size = cursor_u8(cursor);
        return DW_UT_COMPILE;
    }
    uint8_t type = cursor_u8(cursor);
    encoding->address_size = cursor_u8(cursor);
    *table_offset = cursor_unsigned(cursor, encoding->offset_size);
    if (type == DW_UT_SKELETON || type == DW_UT_SPLIT_COMPILE)
        unit->split_id = cursor_u64(cursor);
    return type;
}

static bool add_unit(struct dwarf_file *file, struct cursor *section, struct error *error)
{
    struct dwarf_unit unit = {.file = file, .offset = file->listed_size};
    unit.bytes.data = section->at;
    struct cursor cursor = dwarf_contribution(section, &unit.encoding.offset_size);
    if (cursor.overrun)
        return dwarf_unit_fail(&unit, "it runs past the end of the section", error);
    if (!cursor.left) // Padding.
        return true;
    unit.bytes.size = (size_t)(section->at - unit.bytes.data);
    struct abbreviation_key key = {0};
    uint8_t type = read_header(&unit, &cursor, &key.offset);
    key.encoding = unit.encoding;
    if (key.encoding.version < DWARF_OLDEST_VERSION || key.encoding.version > DWARF_NEWEST_VERSION)
        return dwarf_unit_fail(&unit, "its DWARF version is not 2, 3, 4 or 5", error);
    if (cursor.overrun ||
        (key.encoding.address_size != sizeof(uint32_t) && key.encoding.address_size != sizeof(uint64_t)))
        return dwarf_unit_fail(&unit, "its header is damaged", error);
    if (type != DW_UT_COMPILE && type != DW_UT_PARTIAL && type != DW_UT_SKELETON && type != DW_UT_SPLIT_COMPILE)
        return true;
    unit.header_size = (uint32_t)(unit.bytes.size - cursor.left);
    unit.table_index = map_insert(&file->tables, &key);
    vector_push(&file->units, allocate(struct dwarf_unit, 1));
    *vector_last(&file->units) = unit;
    return true;
}

static bool list_next_unit(struct dwarf_file *file, struct error *error)
{
    struct cursor section = cursor_from(file->sections[DWARF_INFO], file->listed_size);
    if (!add_unit(file, &section, error))
        return false;
    file->listed_size = file->sections[DWARF_INFO].size - section.left;
    return true;
}

bool dwarf_file_list_units(struct dwarf_file *file, struct error *error)
{
    while (file->listed_size < file->sections[DWARF_INFO].size)
        if (!list_next_unit(file, error))
            return false;
    return true;
}

bool dwarf_file_read_table(struct dwarf_file *file, size_t index, struct error *error)
{
    const struct abbreviation_key *key = &file->tables.entries[index].key;
    struct abbreviation_table *table = &file->tables.entries[index].value;
    if (table->by_code.count)
        return true;
    struct cursor cursor = cursor_from(file->sections[DWARF_ABBREVIATIONS], key->offset);
    size_t left = cursor.left;
    if (abbreviation_table_read(table, &cursor, key->encoding, error) &&
        (spend(file, (left - cursor.left) * ABBREVIATION_GROWTH) || fail(error, TOO_MUCH_SHARING)))
        return true;
    abbreviation_table_free(table);
    return fail_in(error, "%s: unusable debug info in the abbreviations at offset 0x%" PRIx64, file->path, key->offset);
}

// Empty if the offset is past the end, so that any use of the table fails.
static struct bytes table_at(struct bytes section, uint64_t offset)
{
    struct cursor cursor = cursor_from(section, offset);
    return cursor_bytes(&cursor, cursor.left);
}

static struct bytes table_after_header(struct bytes section, size_t header_size)
{
    uint8_t offset_size = 0;
    struct cursor cursor = cursor_over(section);
    struct cursor table = dwarf_contribution(&cursor, &offset_size);
    cursor_skip(&table, header_size);
    return cursor_bytes(&table, table.left);
}

static void find_own_tables(struct dwarf_unit *unit)
{
    const struct bytes *sections = unit->file->sections;
    const struct dwarf_entry *root = &unit->root;
    unit->addresses = table_at(sections[DWARF_ADDRESSES], dwarf_number(root, FIELD_ADDRESS_BASE));
    unit->string_offsets = table_at(sections[DWARF_STRING_OFFSETS], dwarf_number(root, FIELD_STRING_BASE));
    unit->ranges = sections[unit->encoding.version < DWARF_NEWEST_VERSION ? DWARF_RANGES : DWARF_RANGE_LISTS];
    unit->range_offsets = table_at(unit->ranges, dwarf_number(root, FIELD_RANGE_LIST_BASE));
}

static void find_split_tables(struct dwarf_unit *unit, const struct dwarf_unit *skeleton)
{
    const struct bytes *sections = unit->file->sections;
    unit->addresses = skeleton->addresses;
    unit->base_address = skeleton->base_address;
    if (unit->encoding.version < DWARF_NEWEST_VERSION) {
        unit->string_offsets = sections[DWARF_STRING_OFFSETS];
        unit->ranges = table_at(skeleton->ranges, dwarf_number(&skeleton->root, FIELD_SPLIT_RANGES_BASE));
    } else {
        unit->string_offsets = table_after_header(sections[DWARF_STRING_OFFSETS], STRING_OFFSETS_HEADER);
        unit->ranges = sections[DWARF_RANGE_LISTS];
        unit->range_offsets = table_after_header(unit->ranges, RANGE_LISTS_HEADER);
    }
}

bool dwarf_unit_read_root(struct dwarf_unit *unit, const struct dwarf_unit *skeleton, struct error *error)
{
    struct cursor cursor = cursor_from(unit->bytes, unit->header_size);
    const struct abbreviation *abbreviation = dwarf_next(dwarf_table(unit), &cursor);
    if (abbreviation)
        dwarf_read(unit, abbreviation, &cursor, &unit->root);
    if (dwarf_has(&unit->root, FIELD_SPLIT_ID))
        unit->split_id = dwarf_number(&unit->root, FIELD_SPLIT_ID);
    if (skeleton)
        find_split_tables(unit, skeleton);
    else
        find_own_tables(unit);
    if (cursor.overrun || (dwarf_has(&unit->root, FIELD_LOW_ADDRESS) &&
                           !dwarf_address(unit, &unit->root, FIELD_LOW_ADDRESS, &unit->base_address)))
        return dwarf_unit_fail(unit, "its first entry is damaged", error);
    return true;
}

bool dwarf_file_has_unit_within(const struct dwarf_file *file, size_t size)
{
    struct cursor section = cursor_from((struct bytes){file->sections[DWARF_INFO].data, size}, file->listed_size);
    uint8_t offset_size = 0;
    return !dwarf_contribution(&section, &offset_size).overrun;
}

bool dwarf_file_read_next_unit(struct dwarf_file *file, const struct dwarf_unit *skeleton, struct error *error)
{
    size_t index = file->units.count;
    if (!list_next_unit(file, error))
        return false;
    return index == file->units.count || (dwarf_file_read_table(file, file->units.items[index]->table_index, error) &&
                                          dwarf_unit_read_root(file->units.items[index], skeleton, error));
}

bool dwarf_file_read_units(struct dwarf_file *file, const struct dwarf_unit *skeleton, struct error *error)
{
    while (file->listed_size < file->sections[DWARF_INFO].size)
        if (!dwarf_file_read_next_unit(file, skeleton, error))
            return false;
    return true;
}

void dwarf_file_free(struct dwarf_file *file)
{
    for (size_t i = 0; i < file->tables.count; i++)
        abbreviation_table_free(&file->tables.entries[i].value);
    map_free(&file->tables);
    for (size_t i = 0; i < file->units.count; i++)
        free(file->units.items[i]);
    vector_free(&file->units);
    *file = (struct dwarf_file){0};
}

const struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset)
{
    struct dwarf_unit *const *units = file->units.items;
    PARTITION_POINT(index, file->units.count, units[index]->offset + units[index]->bytes.size <= offset);
    return index < file->units.count && units[index]->offset <= offset ? units[index] : NULL;
}

bool dwarf_unit_is_assembly(const struct dwarf_unit *unit)
{
    uint64_t language = dwarf_number(&unit->root, FIELD_LANGUAGE);
    return language == DW_LANG_MIPS_ASSEMBLER || language == DW_LANG_ASSEMBLY;
}

// The DWARF sections of one file, and its units. It is read in steps, so that threads can share each step: the
// sections, the list of units, their abbreviation tables, and their root entries. After that it is read-only.
#pragma once

#include "base/map.h"
#include "formats/binary/dwarf_abbreviations.h"
#include "formats/binary/elf_file.h"

// Those that tend to be largest come first.
enum dwarf_section {
    DWARF_INFO,
    DWARF_STRINGS,
    DWARF_LINES,
    DWARF_RANGE_LISTS,
    DWARF_RANGES,
    DWARF_ABBREVIATIONS,
    DWARF_STRING_OFFSETS,
    DWARF_ADDRESSES,
    DWARF_LINE_STRINGS,
    DWARF_PACKAGE_INDEX,
    DWARF_SECTION_COUNT,
};

struct dwarf_entry {
    uint8_t classes[FIELD_COUNT]; // Of enum value_class.
    uint64_t values[FIELD_COUNT];
};

struct dwarf_unit {
    const struct dwarf_file *file;
    uint64_t offset;    // Within the section.
    struct bytes bytes; // With the header.
    uint32_t header_size, table_index;
    struct dwarf_encoding encoding;
    uint64_t split_id;

    struct dwarf_entry root;
    uint64_t base_address;
    struct bytes addresses, string_offsets; // From the unit's first on.
    struct bytes ranges, range_offsets;     // Where an offset to a range list counts from, and an index.
};

struct abbreviation_key {
    uint64_t offset;
    struct dwarf_encoding encoding;
    uint32_t padding;
};

// All zeros is a file with no sections.
struct dwarf_file {
    const char *path;
    struct bytes sections[DWARF_SECTION_COUNT];
    const struct dwarf_file *alternate; // What dwz moved out of this one; may be null.
    VECTOR(struct dwarf_unit *) units;  // Without those of types. They never move.
    size_t listed_size;                 // How far into the section the list of units has come.
    MAP(struct abbreviation_key, struct abbreviation_table) tables;
    _Atomic uint64_t bytes_read; // Of what entries can share.
};

// Null if the file lacks it. `is_split` takes the sections of a .dwo or .dwp file.
struct elf_section *dwarf_section_in(const struct elf_file *elf, enum dwarf_section section, bool is_split);

static inline bool elf_file_has_dwarf(const struct elf_file *elf)
{
    return dwarf_section_in(elf, DWARF_INFO, false) != NULL;
}

// These two pass over what has been done already.
bool dwarf_file_list_units(struct dwarf_file *file, struct error *error);
bool dwarf_file_read_table(struct dwarf_file *file, size_t index, struct error *error);
// `skeleton` is the unit in the binary that stands for this split one, or null.
bool dwarf_unit_read_root(struct dwarf_unit *unit, const struct dwarf_unit *skeleton, struct error *error);
void dwarf_file_free(struct dwarf_file *file);

// The last three steps on one thread: for all units that are left, or for the next, which may be one that is not
// listed.
bool dwarf_file_read_units(struct dwarf_file *file, const struct dwarf_unit *skeleton, struct error *error);
bool dwarf_file_read_next_unit(struct dwarf_file *file, const struct dwarf_unit *skeleton, struct error *error);
// Whether there is a next unit, and it ends within the section's first `size` bytes. Reads no others.
bool dwarf_file_has_unit_within(const struct dwarf_file *file, size_t size);

// Null if no unit holds that offset of the section.
const struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset);

bool dwarf_unit_is_assembly(const struct dwarf_unit *unit);

// Counts bytes that were read, and may be read again for another entry. Fails once that has happened too often.
bool dwarf_unit_spend(const struct dwarf_unit *unit, uint64_t size, struct error *error);

// Sets an error that names the file and the unit, and returns false.
bool dwarf_unit_fail(const struct dwarf_unit *unit, const char *cause, struct error *error);

// The header and the section table of ExtBinary files.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define RAW_BINARY_MAGIC UINT64_C(0x5350524f463432ff)
#define EXTBINARY_MAGIC UINT64_C(0x5350524f46343204)

// Version 104, between them, was reserved and never differed from 103.
enum { VERSION_DEFAULT = 103, VERSION_COMPOSITE = 105 };

enum section_type {
    ANY_SECTION = 0, // In no file.
    SECTION_SUMMARY = 1,
    SECTION_NAMES = 2,
    SECTION_SYMBOLS = 3,
    SECTION_OFFSETS = 4,
    SECTION_METADATA = 5,
    SECTION_CONTEXTS = 6,
    SECTION_TYPED_OFFSETS = 7,
    SECTION_RECORDS = 32,
    SECTION_TYPED_RECORDS = 33,
};

// The low half of the flags is common to all sections, and the high half depends on the type.
#define FLAG_COMPRESSED (UINT64_C(1) << 0)
#define FLAG_FLAT (UINT64_C(1) << 1)
#define FLAG_SUMMARY_PARTIAL (UINT64_C(1) << 32)
#define FLAG_SUMMARY_CONTEXTS (UINT64_C(1) << 33)
#define FLAG_SUMMARY_FLOW_SENSITIVE (UINT64_C(1) << 34)
#define FLAG_SUMMARY_PREINLINED (UINT64_C(1) << 36)
#define FLAG_SUMMARY_VTABLES (UINT64_C(1) << 37)
#define FLAG_NAMES_HASHED (UINT64_C(1) << 32)
#define FLAG_NAMES_FIXED_LENGTH (UINT64_C(1) << 33)
#define FLAG_NAMES_UNIQUE_SUFFIX (UINT64_C(1) << 34)
#define FLAG_OFFSETS_ORDERED (UINT64_C(1) << 32)
#define FLAG_METADATA_PROBES (UINT64_C(1) << 32)
#define FLAG_METADATA_ATTRIBUTES (UINT64_C(1) << 33)

// As in the file.
struct section {
    uint64_t type, flags, offset, size;
};

// The order of the table is the order of reading, which need not be the order in the file.
struct section_table {
    uint64_t version;
    uint64_t header_size, file_size;
    VECTOR(struct section) sections;
};

// Checks that the sections lie in the file, and not on each other. Free the table even after a failure.
bool section_table_read(struct bytes file, struct section_table *table, struct error *error);
void section_table_free(struct section_table *table);

uint64_t section_header_size(size_t section_count);
void section_header_put(struct buffer *out, uint64_t version, const struct section *sections, size_t count);

// The stored size of all sections of a type; of all sections, with ANY_SECTION.
uint64_t section_table_size_of(const struct section_table *table, uint64_t type);

// Null for an unknown type.
const char *section_name(uint64_t type);
// Fails on a flag that would change the meaning of the section in a way unknown here.
bool section_check_flags(const struct section *section, struct error *error);
// Each section's place and flags, and the sums.
void section_table_describe(const struct section_table *table, struct buffer *text);

// The plain bytes of a section. If it is compressed they are put in `storage`.
bool section_contents(struct bytes file, const struct section *section, struct buffer *storage, struct bytes *contents,
                      struct error *error);
void section_put_compressed(struct buffer *out, struct bytes plain);

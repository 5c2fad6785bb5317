#include "formats/sample/sections.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "base/sort.h"

enum {
    MAGIC_AND_VERSION_SIZE = 10,
    COMPRESSION_LEVEL = 6,
    DEFLATE_BEST_RATIO = 1032,
};

static const struct {
    uint64_t type;
    const char *name;
} section_names[] = {
    {SECTION_SUMMARY, "ProfileSummarySection"},
    {SECTION_NAMES, "NameTableSection"},
    {SECTION_SYMBOLS, "ProfileSymbolListSection"},
    {SECTION_OFFSETS, "FuncOffsetTableSection"},
    {SECTION_METADATA, "FunctionMetadata"},
    {SECTION_CONTEXTS, "CSNameTableSection"},
    {SECTION_TYPED_OFFSETS, "CompositeFuncOffsetTableSection"},
    {SECTION_RECORDS, "LBRProfileSection"},
    {SECTION_TYPED_RECORDS, "CompositeProfileSection"},
};

// In the order in which llvm-profdata prints them.
static const struct section_flag {
    uint64_t type, flag;
    const char *name;
    uint64_t hidden_by; // It is not printed if this flag is set.
    bool is_unsupported;
} section_flags[] = {
    {.type = ANY_SECTION, FLAG_COMPRESSED, "compressed"},
    {.type = ANY_SECTION, FLAG_FLAT, "flat"},
    {.type = SECTION_SUMMARY, FLAG_SUMMARY_PARTIAL, "partial"},
    {.type = SECTION_SUMMARY, FLAG_SUMMARY_CONTEXTS, "context"},
    {.type = SECTION_SUMMARY, FLAG_SUMMARY_PREINLINED, "preInlined"},
    {.type = SECTION_SUMMARY, FLAG_SUMMARY_FLOW_SENSITIVE, "fs-discriminator"},
    {.type = SECTION_SUMMARY, FLAG_SUMMARY_VTABLES, "vtables", .hidden_by = FLAG_SUMMARY_VTABLES},
    {.type = SECTION_NAMES, FLAG_NAMES_FIXED_LENGTH, "fixlenmd5"},
    {.type = SECTION_NAMES, FLAG_NAMES_HASHED, "md5", .hidden_by = FLAG_NAMES_FIXED_LENGTH},
    {.type = SECTION_NAMES, FLAG_NAMES_UNIQUE_SUFFIX, "uniq"},
    {.type = SECTION_OFFSETS, FLAG_OFFSETS_ORDERED, "ordered"},
    {.type = SECTION_TYPED_OFFSETS, FLAG_OFFSETS_ORDERED, "ordered"},
    {.type = SECTION_METADATA, FLAG_METADATA_PROBES, "probe"},
    {.type = SECTION_METADATA, FLAG_METADATA_ATTRIBUTES, "attr"},
    {.type = SECTION_NAMES, UINT64_C(1) << 35, "md5-indexed-tables", .is_unsupported = true},
    {.type = SECTION_OFFSETS, UINT64_C(1) << 33, "md5-indexed-tables", .is_unsupported = true},
    {.type = SECTION_TYPED_OFFSETS, UINT64_C(1) << 33, "md5-indexed-tables", .is_unsupported = true},
    {.type = SECTION_SYMBOLS, UINT64_C(1) << 32, "md5-prof-sym-list", .is_unsupported = true},
};

static bool has_flag(const struct section *section, const struct section_flag *flag)
{
    return (flag->type == ANY_SECTION || flag->type == section->type) && (section->flags & flag->flag);
}

const char *section_name(uint64_t type)
{
    for (size_t i = 0; i < COUNT_OF(section_names); i++)
        if (section_names[i].type == type)
            return section_names[i].name;
    return NULL;
}

bool section_check_flags(const struct section *section, struct error *error)
{
    uint64_t unknown = section->flags;
    for (const struct section_flag *flag = section_flags; flag < section_flags + COUNT_OF(section_flags); flag++) {
        if (!has_flag(section, flag))
            continue;
        if (flag->is_unsupported)
            return fail(error, "flag bit %d (%s) is not supported", __builtin_ctzll(flag->flag), flag->name);
        unknown &= ~flag->flag;
    }
    return !unknown || fail(error, "unknown flag bit %d", __builtin_ctzll(unknown));
}

static bool lies_earlier(const struct section *left, const struct section *right)
{
    return left->offset < right->offset;
}

DEFINE_SORT(sort_by_offset, struct section, lies_earlier)

static bool check_places(const struct section_table *table, struct section *sections, struct error *error)
{
    sort_by_offset(sections, table->sections.count);
    uint64_t free_from = table->header_size;
    for (const struct section *section = sections; section < sections + table->sections.count; section++) {
        if (!section->size)
            continue;
        if (section->offset > table->file_size || section->size > table->file_size - section->offset)
            return fail(error,
                        "offset %" PRIu64 ": the file is cut short, or its section table is damaged: section %" PRIu64
                        " has %" PRIu64 " bytes from offset %" PRIu64,
                        table->file_size, section->type, section->size, section->offset);
        if (section->offset < free_from)
            return fail(error, "offset %" PRIu64 ": section %" PRIu64 " overlaps another, or the header",
                        section->offset, section->type);
        free_from = section->offset + section->size;
    }
    return free_from == table->file_size ||
           fail(error, "offset %" PRIu64 ": the bytes from here on belong to no section", free_from);
}

bool section_table_read(struct bytes file, struct section_table *table, struct error *error)
{
    struct cursor cursor = cursor_over(file);
    cursor_uleb(&cursor); // The magic number.
    table->version = cursor_uleb(&cursor);
    if (!cursor.overrun && (table->version < VERSION_DEFAULT || table->version > VERSION_COMPOSITE))
        return fail(error, "ExtBinary version %" PRIu64 " is not supported, only %d to %d", table->version,
                    VERSION_DEFAULT, VERSION_COMPOSITE);
    size_t count = cursor_check_count(&cursor, cursor_u64(&cursor), sizeof(struct section));
    if (cursor.overrun)
        return fail(error, "offset %zu: the file is cut short in its section table", file.size);
    struct bytes entries = cursor_bytes(&cursor, count * sizeof(struct section));
    vector_append(&table->sections, entries.data, count);
    table->file_size = file.size;
    table->header_size = file.size - cursor.left;

    struct section *sorted = memcpy(allocate(struct section, count), entries.data, entries.size);
    bool placed = check_places(table, sorted, error);
    free(sorted);
    return placed;
}

void section_table_free(struct section_table *table)
{
    vector_free(&table->sections);
}

uint64_t section_header_size(size_t section_count)
{
    return MAGIC_AND_VERSION_SIZE + sizeof(uint64_t) + section_count * sizeof(struct section);
}

void section_header_put(struct buffer *out, uint64_t version, const struct section *sections, size_t count)
{
    buffer_put_uleb(out, EXTBINARY_MAGIC);
    buffer_put_uleb(out, version);
    buffer_put_u64(out, count);
    buffer_put(out, sections, count * sizeof *sections);
}

uint64_t section_table_size_of(const struct section_table *table, uint64_t type)
{
    uint64_t size = 0;
    for (size_t i = 0; i < table->sections.count; i++)
        if (type == ANY_SECTION || table->sections.items[i].type == type)
            size += table->sections.items[i].size;
    return size;
}

void section_table_describe(const struct section_table *table, struct buffer *text)
{
    for (size_t i = 0; i < table->sections.count; i++) {
        const struct section *section = &table->sections.items[i];
        const char *name = section_name(section->type);
        buffer_format(text, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {", name ? name : "UnknownSection",
                      section->offset, section->size);
        const char *separator = "";
        for (size_t j = 0; j < COUNT_OF(section_flags); j++) {
            if (has_flag(section, &section_flags[j]) && !(section->flags & section_flags[j].hidden_by)) {
                buffer_format(text, "%s%s", separator, section_flags[j].name);
                separator = ",";
            }
        }
        buffer_put_text(text, "}\n");
    }
    buffer_format(text, "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64 "\n",
                  table->header_size, section_table_size_of(table, ANY_SECTION), table->file_size);
}

bool section_contents(struct bytes file, const struct section *section, struct buffer *storage, struct bytes *contents,
                      struct error *error)
{
    *contents = (struct bytes){file.data + section->offset, section->size};
    if (!(section->flags & FLAG_COMPRESSED))
        return true;
    struct cursor cursor = cursor_over(*contents);
    uint64_t plain_size = cursor_uleb(&cursor);
    struct bytes packed = cursor_bytes(&cursor, cursor_uleb(&cursor));
    if (cursor.overrun || cursor.left || plain_size / DEFLATE_BEST_RATIO > packed.size)
        return fail(error, "the sizes of the compressed data are damaged");
    storage->count = 0;
    uint8_t *plain = vector_extend(storage, plain_size);
    struct libdeflate_decompressor *decompressor = memory_require(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, packed.data, packed.size, plain, plain_size, NULL);
    libdeflate_free_decompressor(decompressor);
    *contents = buffer_bytes(storage);
    return result == LIBDEFLATE_SUCCESS || fail(error, "the compressed data is damaged");
}

void section_put_compressed(struct buffer *out, struct bytes plain)
{
    struct libdeflate_compressor *compressor = memory_require(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t bound = libdeflate_zlib_compress_bound(compressor, plain.size);
    uint8_t *packed = allocate(uint8_t, bound);
    size_t packed_size = libdeflate_zlib_compress(compressor, plain.data, plain.size, packed, bound);
    buffer_put_uleb(out, plain.size);
    buffer_put_uleb(out, packed_size);
    buffer_put(out, packed, packed_size);
    free(packed);
    libdeflate_free_compressor(compressor);
}

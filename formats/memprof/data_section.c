#include "formats/memprof/data_section.h"

#include <libdeflate.h>

enum { STRINGS_ALIGNMENT = 8, LEAST_RECORD_SIZE = 25, LOCATION_SIZE = 12, MOST_DEFLATE_RATIO = 1032 };

typedef VECTOR(const struct name *) name_vector;
typedef MAP(const struct name *, bool) name_set;

static size_t padding_after(uint64_t size)
{
    return -size % STRINGS_ALIGNMENT;
}

static void split_strings(struct bytes joined, struct name_pool *names, name_vector *strings)
{
    for (size_t start = 0; start <= joined.size;) {
        const uint8_t *end = memchr(joined.data + start, DATA_STRING_SEPARATOR, joined.size - start);
        size_t length = end ? (size_t)(end - joined.data) - start : joined.size - start;
        vector_push(strings, name_intern(names, (const char *)joined.data + start, length));
        start += length + 1;
    }
}

static bool read_strings(struct cursor blob, struct name_pool *names, name_vector *strings)
{
    uint64_t plain_size = cursor_uleb(&blob);
    uint64_t packed_size = cursor_uleb(&blob);
    struct bytes stored = cursor_bytes(&blob, packed_size ? packed_size : plain_size);
    if (blob.overrun || plain_size / MOST_DEFLATE_RATIO > stored.size)
        return false;
    if (!packed_size) {
        split_strings(stored, names, strings);
        return true;
    }
    uint8_t *plain = allocate(uint8_t, plain_size);
    struct libdeflate_decompressor *inflater = memory_require(libdeflate_alloc_decompressor());
    bool inflated =
        libdeflate_zlib_decompress(inflater, stored.data, stored.size, plain, plain_size, NULL) == LIBDEFLATE_SUCCESS;
    if (inflated)
        split_strings((struct bytes){plain, plain_size}, names, strings);
    libdeflate_free_decompressor(inflater);
    free(plain);
    return inflated;
}

static const struct name *string_numbered(const name_vector *strings, uint64_t number, struct cursor *section)
{
    if (number < strings->count)
        return strings->items[number];
    cursor_fail(section);
    return NULL;
}

static void read_record(struct heap_profile *profile, struct cursor *section, const name_vector *strings)
{
    struct data_subject subject = {.hash = cursor_u64(section)};
    if (!cursor_u8(section))
        subject = (struct data_subject){.symbol = string_numbered(strings, subject.hash, section)};
    uint32_t record = heap_add_accesses(profile, subject, cursor_u64(section));
    for (size_t left = cursor_check_count(section, cursor_u64(section), LOCATION_SIZE); left; left--) {
        struct data_location location = {.file = string_numbered(strings, cursor_u64(section), section)};
        location.line = cursor_u32(section);
        heap_add_location(profile, record, location);
    }
}

bool data_section_read(struct heap_profile *profile, struct cursor section, struct name_pool *names)
{
    struct data_accesses *data = &profile->data;
    uint64_t first_cold = cursor_u64(&section);
    uint64_t cold_count = cursor_u64(&section);
    uint64_t blob_size = cursor_u64(&section);
    name_vector strings = {0};
    struct cursor blob = cursor_split(&section, blob_size);
    if ((first_cold && !read_strings(blob, names, &strings)) || first_cold + cold_count != strings.count)
        cursor_fail(&section);
    cursor_skip(&section, padding_after(blob_size));
    for (size_t i = first_cold; i < strings.count; i++)
        map_insert(&data->cold_symbols, &strings.items[i]);
    for (size_t left = cursor_check_count(&section, cursor_u64(&section), sizeof(uint64_t)); left; left--) {
        uint64_t hash = cursor_u64(&section);
        map_insert(&data->cold_hashes, &hash);
    }
    for (size_t left = cursor_check_count(&section, cursor_u64(&section), LEAST_RECORD_SIZE); left; left--)
        read_record(profile, &section, &strings);
    vector_free(&strings);
    return !section.overrun;
}

static void write_records(const struct data_accesses *data, name_set *strings, struct buffer *out)
{
    buffer_put_u64(out, data->records.count);
    for (size_t i = 0; i < data->records.count; i++) {
        const struct data_record *record = &data->records.entries[i].value;
        struct data_subject subject = data->records.entries[i].key;
        buffer_put_u64(out, subject.symbol ? map_insert(strings, &subject.symbol) : subject.hash);
        buffer_put_u8(out, !subject.symbol);
        buffer_put_u64(out, record->access_count);
        buffer_put_u64(out, record->locations.count);
        for (size_t j = 0; j < record->locations.count; j++) {
            buffer_put_u64(out, map_insert(strings, &record->locations.items[j].file));
            buffer_put_u32(out, record->locations.items[j].line);
        }
    }
}

// The cold symbols are among the numbered strings, and then follow them once more.
static void write_strings(const struct data_accesses *data, name_set *strings, struct buffer *file)
{
    for (size_t i = 0; i < data->cold_symbols.count; i++)
        map_insert(strings, &data->cold_symbols.entries[i].key);
    struct buffer joined = {0};
    for (size_t i = 0; i < strings->count + data->cold_symbols.count; i++) {
        const struct name *name =
            i < strings->count ? strings->entries[i].key : data->cold_symbols.entries[i - strings->count].key;
        buffer_put_repeated(&joined, DATA_STRING_SEPARATOR, i > 0);
        buffer_put(&joined, name->text, name->length);
    }
    struct buffer sizes = {0};
    if (strings->count) {
        buffer_put_uleb(&sizes, joined.count);
        buffer_put_uleb(&sizes, 0); // Not compressed.
    }
    buffer_put_u64(file, strings->count);
    buffer_put_u64(file, data->cold_symbols.count);
    buffer_put_u64(file, sizes.count + joined.count);
    buffer_put(file, sizes.items, sizes.count);
    buffer_put(file, joined.items, joined.count);
    buffer_put_repeated(file, 0, padding_after(sizes.count + joined.count));
    buffer_free(&sizes);
    buffer_free(&joined);
}

void data_section_write(const struct data_accesses *data, struct buffer *file)
{
    name_set strings = {0};
    struct buffer records = {0};
    write_records(data, &strings, &records);
    write_strings(data, &strings, file);
    buffer_put_u64(file, data->cold_hashes.count);
    for (size_t i = 0; i < data->cold_hashes.count; i++)
        buffer_put_u64(file, data->cold_hashes.entries[i].key);
    buffer_put(file, records.items, records.count);
    buffer_free(&records);
    map_free(&strings);
}

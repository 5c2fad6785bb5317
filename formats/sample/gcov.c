#include "formats/sample/gcov.h"

#include <inttypes.h>

#include "base/sort.h"

#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define TAG_MODULES 0xae000000U
#define TAG_WORKING_SET 0xaf000000U

enum {
    WORD = 4, // Lengths count words.
    LINE_SHIFT = 16,
    INDIRECT_CALL_HISTOGRAM = 7,
    WORKING_SET_SIZE = 128,
    WORKING_SET_ENTRY_WORDS = 3,
    // Name 0 is the empty string.
    FIRST_NAME = 1,
    LEAST_POSITION_SIZE = 16,
};

bool gcov_version_is_known(uint64_t version)
{
    return version == GCOV_VERSION_PADDED || version == GCOV_VERSION_DEFAULT || version == GCOV_VERSION_LEGACY;
}

static void put_string(struct buffer *out, uint32_t version, const char *text, uint32_t length)
{
    bool is_padded = version != GCOV_VERSION_DEFAULT;
    buffer_put_u32(out, is_padded ? length / WORD + 1 : length + 1);
    buffer_put(out, text, length);
    buffer_put_repeated(out, 0, is_padded ? WORD - length % WORD : 1);
}

void gcov_put_head(struct buffer *out, uint32_t version, const struct name_table *table, size_t function_count,
                   size_t function_bytes)
{
    struct buffer names = {0};
    buffer_put_u32(&names, (uint32_t)table->names.count + FIRST_NAME);
    put_string(&names, version, "", 0);
    for (size_t i = 0; i < table->names.count; i++)
        put_string(&names, version, table->names.items[i]->text, table->names.items[i]->length);

    uint32_t header[] = {GCOV_MAGIC, version, 0, TAG_NAMES, (uint32_t)((names.count + WORD - 1) / WORD)};
    buffer_put(out, header, sizeof header);
    buffer_put(out, names.items, names.count);
    uint32_t functions[] = {TAG_FUNCTIONS, (uint32_t)(function_bytes / WORD + 1), (uint32_t)function_count};
    buffer_put(out, functions, sizeof functions);
    buffer_free(&names);
}

static void put_location(struct buffer *out, struct location location)
{
    buffer_put_u32(out, location.line << LINE_SHIFT | location.discriminator);
}

static void put_instance(struct buffer *out, const struct record *record, const struct name_table *table)
{
    buffer_put_u32(out, table->indexes[record->name->id] + FIRST_NAME);
    buffer_put_u32(out, record->lines.count);
    buffer_put_u32(out, record->inlinees.count);
    size_t next_target = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        const struct line_count *line = &record->lines.items[i];
        named_count_list targets = named_counts_at(&record->targets, line->location, &next_target);
        put_location(out, line->location);
        buffer_put_u32(out, targets.count);
        buffer_put_u64(out, line->count);
        for (size_t j = 0; j < targets.count; j++) {
            buffer_put_u32(out, INDIRECT_CALL_HISTOGRAM);
            buffer_put_u64(out, table->indexes[targets.items[j].name->id] + FIRST_NAME);
            buffer_put_u64(out, targets.items[j].count);
        }
    }
    for (size_t i = 0; i < record->inlinees.count; i++) {
        put_location(out, record->inlinees.items[i].location);
        put_instance(out, record->inlinees.items[i].record, table);
    }
}

void gcov_put_function(struct buffer *out, const struct record *record, const struct name_table *table)
{
    buffer_put_u64(out, record->head);
    put_instance(out, record, table);
}

typedef VECTOR(uint64_t) count_vector;

static bool is_larger(const uint64_t *left, const uint64_t *right)
{
    return *left > *right;
}

DEFINE_SORT(sort_counts, uint64_t, is_larger)

static uint64_t gather_counts(count_vector *counts, const struct record *record)
{
    uint64_t total = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        if (record->lines.items[i].count)
            vector_push(counts, record->lines.items[i].count);
        add_count(&total, record->lines.items[i].count);
    }
    for (size_t i = 0; i < record->inlinees.count; i++)
        add_count(&total, gather_counts(counts, record->inlinees.items[i].record));
    return total;
}

// The working set gives, for each 128th of the total, how many of the largest counts reach it and the least of them.
// GCC before version 9 takes its threshold for "hot" from there.
void gcov_put_tail(struct buffer *out, const struct listing *listing)
{
    count_vector counts = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < listing->hottest.count; i++)
        add_count(&total, gather_counts(&counts, listing_hottest(listing, i)->record));
    sort_counts(counts.items, counts.count);

    uint32_t header[] = {TAG_MODULES, 0, 0, TAG_WORKING_SET, WORKING_SET_SIZE * WORKING_SET_ENTRY_WORDS};
    buffer_put(out, header, sizeof header);
    uint64_t sum = 0;
    uint32_t taken = 0;
    for (uint64_t step = 1; step <= WORKING_SET_SIZE; step++) {
        while (taken < counts.count && sum < (__uint128_t)total * step / WORKING_SET_SIZE)
            add_count(&sum, counts.items[taken++]);
        buffer_put_u32(out, taken);
        buffer_put_u64(out, taken ? counts.items[taken - 1] : 0);
    }
    vector_free(&counts);
}

#include "formats/sample/gcov.h"

#include <inttypes.h>

#include "formats/sample/binary_records.h"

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

// GCC's word for a line with its call targets.
struct position {
    const struct line_count *line;
    named_count_list targets;
};

static void put_position(struct buffer *out, struct position position, const struct name_table *table)
{
    put_location(out, position.line->location);
    buffer_put_u32(out, position.targets.count);
    buffer_put_u64(out, position.line->count);
    for (size_t i = 0; i < position.targets.count; i++) {
        buffer_put_u32(out, INDIRECT_CALL_HISTOGRAM);
        buffer_put_u64(out, table->indexes[position.targets.items[i].name->id] + FIRST_NAME);
        buffer_put_u64(out, position.targets.items[i].count);
    }
}

// GCC 12 ignores discriminators, and gives a line the last count that it reads for it. So the largest goes last.
static void put_positions(struct buffer *out, const struct record *record, const struct name_table *table)
{
    struct position held = {0};
    size_t next_target = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        const struct line_count *line = &record->lines.items[i];
        struct position position = {line, named_counts_at(&record->targets, line->location, &next_target)};
        bool keeps_held =
            held.line && held.line->location.line == line->location.line && held.line->count > line->count;
        if (held.line)
            put_position(out, keeps_held ? position : held, table);
        held = keeps_held ? held : position;
    }
    if (held.line)
        put_position(out, held, table);
}

static void put_instance(struct buffer *out, const struct record *record, const struct name_table *table)
{
    record_prefetch_parts(record);
    buffer_put_u32(out, table->indexes[record->name->id] + FIRST_NAME);
    buffer_put_u32(out, record->lines.count);
    buffer_put_u32(out, record->inlinees.count);
    put_positions(out, record, table);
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

// The working set gives, for each 128th of the total, how many of the largest counts reach it and the least of them.
// GCC before version 9 takes its threshold for "hot" from there.
void gcov_put_tail(struct buffer *out, const struct profile *profile, int threads)
{
    struct distribution counts = distribution_compute(profile, false, threads);
    uint32_t header[] = {TAG_MODULES, 0, 0, TAG_WORKING_SET, WORKING_SET_SIZE * WORKING_SET_ENTRY_WORDS};
    buffer_put(out, header, sizeof header);
    for (uint32_t step = 1; step <= WORKING_SET_SIZE; step++) {
        struct summary_entry entry = distribution_reach(&counts, step, WORKING_SET_SIZE);
        buffer_put_u32(out, (uint32_t)entry.count_number);
        buffer_put_u64(out, entry.min_count);
    }
    distribution_free(&counts);
}

static void take_names(struct record_reader *reader, uint32_t version, struct name_pool *pool, name_vector *names)
{
    struct cursor *cursor = &reader->cursor;
    for (size_t left = cursor_check_count(cursor, cursor_u32(cursor), WORD); left; left--) {
        uint64_t size = (uint64_t)cursor_u32(cursor) * (version == GCOV_VERSION_DEFAULT ? 1 : WORD);
        struct bytes text = cursor_bytes(cursor, size);
        if (text.size && (text.data[text.size - 1] || memchr(text.data, '\n', text.size)))
            record_reader_reject(reader, "a name is damaged");
        if (cursor->overrun)
            return;
        const char *string = text.size ? (const char *)text.data : "";
        vector_push(names, name_intern(pool, string, strlen(string)));
    }
    reader->names = names->items;
    reader->name_count = names->count;
}

static struct location take_location(struct cursor *cursor)
{
    uint32_t word = cursor_u32(cursor);
    return (struct location){word >> LINE_SHIFT, word & GCOV_MAX_DISCRIMINATOR};
}

static void take_positions(struct record_reader *reader, struct record *record, uint32_t count)
{
    struct cursor *cursor = &reader->cursor;
    record->lines = (line_list){count ? arena_array(reader->sum.arena, struct line_count, count) : NULL, count, count};
    reader->named.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct location location = take_location(cursor);
        uint32_t targets = cursor_u32(cursor);
        record->lines.items[i] = (struct line_count){location, cursor_u64(cursor)};
        add_count(&record->total, record->lines.items[i].count);
        for (; targets && !cursor->overrun; targets--) {
            if (cursor_u32(cursor) != INDIRECT_CALL_HISTOGRAM)
                record_reader_reject(reader, "a histogram is not one of call targets");
            const struct name *name = record_reader_name_at(reader, cursor_u64(cursor));
            vector_push(&reader->named, (struct named_count){location, name, cursor_u64(cursor)});
        }
    }
    list_assign(reader->sum.arena, &record->targets, reader->named.items, reader->named.count);
}

static struct record *take_instance(struct record_reader *reader, size_t depth)
{
    struct cursor *cursor = &reader->cursor;
    if (depth >= PROFILE_MAX_DEPTH)
        record_reader_reject(reader, PROFILE_TOO_DEEP);
    struct record *record = record_create(reader->sum.arena, record_reader_name_at(reader, cursor_u32(cursor)));
    uint32_t positions = (uint32_t)cursor_check_count(cursor, cursor_u32(cursor), LEAST_POSITION_SIZE);
    uint32_t inlinees = cursor_u32(cursor);
    take_positions(reader, record, positions);
    for (size_t i = 0; i < inlinees && !cursor->overrun; i++) {
        struct location location = take_location(cursor);
        struct record *inlinee = take_instance(reader, depth + 1);
        add_count(&record->total, inlinee->total);
        list_insert(reader->sum.arena, &record->inlinees, i, (struct callee){location, inlinee->name, inlinee});
    }
    if (!cursor->overrun)
        record_normalize(&reader->sum, record);
    return record;
}

// Writers disagree on the lengths, and GCC does not look at them.
static void take_tag(struct record_reader *reader, uint32_t tag)
{
    if (cursor_u32(&reader->cursor) != tag)
        record_reader_reject(reader, "a table does not start where it should");
    cursor_skip(&reader->cursor, WORD);
}

// Modules and the working set say nothing that a compiler of today reads, and the latter may be missing.
static void take_tail(struct record_reader *reader)
{
    take_tag(reader, TAG_MODULES);
    if (cursor_u32(&reader->cursor) || !reader->cursor.left)
        return;
    take_tag(reader, TAG_WORKING_SET);
    cursor_skip(&reader->cursor, (size_t)WORKING_SET_SIZE * WORKING_SET_ENTRY_WORDS * WORD);
    while (reader->cursor.left)
        if (cursor_u8(&reader->cursor))
            record_reader_reject(reader, "the file goes on after the profile's end");
}

bool gcov_read(struct bytes file, struct profile *profile, struct record_sum *sum, struct error *error)
{
    struct record_reader reader = {.cursor = cursor_from(file, WORD), .sum = *sum};
    struct cursor *cursor = &reader.cursor;
    uint32_t version = cursor_u32(cursor);
    if (!cursor->overrun && !gcov_version_is_known(version))
        return fail(error, "gcov version %" PRIu32 " is not supported, only AutoFDO's 1 and 2", version);
    cursor_skip(cursor, WORD); // Unused.
    name_vector names = {0};
    take_tag(&reader, TAG_NAMES);
    take_names(&reader, version, profile->names, &names);
    take_tag(&reader, TAG_FUNCTIONS);
    for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
        uint64_t head = cursor_u64(cursor);
        struct record *record = take_instance(&reader, 0);
        record->head = head;
        if (!cursor->overrun)
            profile_add_record(&reader.sum, profile, record);
    }
    take_tail(&reader);
    *sum = reader.sum;
    vector_free(&names);
    record_reader_free(&reader);
    return !cursor->overrun || fail(error, "offset %td: %s", cursor->at - file.data, record_reader_problem(&reader));
}

#include <inttypes.h>

#include "formats/memprof/data_section.h"
#include "formats/memprof/disk_table.h"
#include "formats/memprof/indexed.h"

enum { NEWEST_CONTAINER = 13 };

struct reader {
    struct heap_profile *profile;
    struct bytes file;
    uint64_t version;
    uint8_t fields[BLOCK_LAST_FIELD]; // In the order of the file.
    size_t field_count;
    VECTOR(uint32_t) scratch;

    // Version 2: the ids for the file's keys.
    MAP(uint64_t, uint32_t) frames_by_key, stacks_by_key;

    // Later versions.
    VECTOR(uint32_t) frames; // The id for each position in the frame array.
    struct bytes stack_array;
    uint32_t *stacks_from; // For each word of that array: one more than the stack whose leaf it is, once known.
};

static bool damaged(struct error *error, const char *part)
{
    return fail(error, "the indexed profile is damaged or cut short in its %s", part);
}

// Leaves `section` at the MemProf part.
static bool read_container(struct bytes file, struct cursor *section, struct error *error)
{
    struct cursor header = cursor_from(file, sizeof(uint64_t));
    uint64_t version = cursor_u64(&header);
    cursor_skip(&header, 2 * sizeof(uint64_t));
    struct table_reader counters = table_open(file, 0, cursor_u64(&header), true);
    *section = cursor_from(file, cursor_u64(&header));
    if (header.overrun)
        return damaged(error, "header");
    if (!(version & INDEXED_HAS_MEMPROF))
        return fail(error, counters.items_left || counters.items.overrun
                               ? "this is an instrumentation profile, which needs llvm-profdata"
                               : EMPTY_PROFILE_MESSAGE);
    if ((uint32_t)version > NEWEST_CONTAINER)
        return fail(error, "version %" PRIu32 " of the indexed container is newer than %d, the last that is known",
                    (uint32_t)version, NEWEST_CONTAINER);
    if (counters.items.overrun || section->overrun)
        return damaged(error, "header");
    if (counters.items_left)
        return fail(error,
                    "this profile also has instrumentation counters, which would be lost; it needs llvm-profdata");
    return true;
}

static void read_summary(struct heap_profile *profile, struct cursor *section)
{
    struct cursor fields = cursor_split(section, cursor_u32(section) * sizeof(uint64_t));
    profile->stored_summary.contexts = cursor_u64(&fields);
    profile->stored_summary.cold_contexts = cursor_u64(&fields);
    profile->stored_summary.hot_contexts = cursor_u64(&fields);
    for (size_t heat = 0; heat < HEAT_COUNT; heat++)
        profile->stored_summary.largest_total_size[heat] = cursor_u64(&fields);
    profile->has_stored_summary = !fields.overrun;
}

static bool read_schema(struct reader *reader, struct cursor *section, struct error *error)
{
    for (size_t left = cursor_check_count(section, cursor_u64(section), sizeof(uint64_t)); left; left--) {
        uint64_t id = cursor_u64(section);
        if (!id || id > BLOCK_LAST_FIELD || reader->profile->schema >> id & 1)
            return fail(error, "the schema has an unknown or repeated field, number %" PRIu64, id);
        reader->profile->schema |= 1U << id;
        reader->fields[reader->field_count++] = (uint8_t)id;
    }
    return !section->overrun || damaged(error, "schema");
}

static uint32_t read_frame(struct reader *reader, struct cursor *data)
{
    struct heap_frame frame = {.function = cursor_u64(data)};
    frame.line_offset = cursor_u32(data);
    frame.column = cursor_u32(data);
    frame.is_inline = cursor_u8(data) != 0;
    return heap_frame(reader->profile, frame);
}

static bool read_frame_table(struct reader *reader, struct table_reader table)
{
    uint64_t key = 0;
    struct cursor data;
    while (table_next(&table, &key, &data)) {
        *map_value(&reader->frames_by_key, &key) = read_frame(reader, &data);
        if (data.overrun)
            return false;
    }
    return !table.items.overrun;
}

static bool read_stack_table(struct reader *reader, struct table_reader table)
{
    uint64_t key = 0;
    struct cursor data;
    while (table_next(&table, &key, &data)) {
        reader->scratch.count = 0;
        while (data.left) {
            uint64_t frame_key = cursor_u64(&data);
            uint32_t known = map_find(&reader->frames_by_key, &frame_key);
            if (known == MAP_ABSENT || data.overrun)
                return false;
            vector_push(&reader->scratch, reader->frames_by_key.entries[known].value);
        }
        *map_value(&reader->stacks_by_key, &key) =
            heap_stack_of(reader->profile, reader->scratch.items, reader->scratch.count);
    }
    return !table.items.overrun;
}

// False past the end of the array.
static bool stack_word(const struct reader *reader, size_t position, uint32_t *word)
{
    struct cursor cursor = cursor_from(reader->stack_array, position * sizeof *word);
    *word = cursor_u32(&cursor);
    return !cursor.overrun;
}

// Stops at the first frame that an earlier stack had, so that all stacks together take time in proportion to the array.
static bool stack_in_array(struct reader *reader, size_t position, uint32_t *stack)
{
    uint32_t depth = 0;
    uint32_t word = 0;
    if (!stack_word(reader, position, &depth))
        return false;
    *stack = EMPTY_STACK;
    reader->scratch.count = 0;
    while (*stack == EMPTY_STACK && reader->scratch.count < depth) {
        if (!stack_word(reader, ++position, &word))
            return false;
        if ((int32_t)word < 0 && !stack_word(reader, position += 0U - word, &word))
            return false;
        if (word >= reader->frames.count)
            return false;
        *stack = reader->stacks_from[position] - 1;
        if (*stack == EMPTY_STACK)
            vector_push(&reader->scratch, (uint32_t)position);
    }
    while (reader->scratch.count) {
        position = reader->scratch.items[--reader->scratch.count];
        stack_word(reader, position, &word);
        *stack = heap_stack(reader->profile, reader->frames.items[word], *stack);
        reader->stacks_from[position] = *stack + 1;
    }
    return stack_depth(reader->profile, *stack) == depth;
}

static uint32_t read_stack_key(struct reader *reader, struct cursor *data)
{
    uint32_t stack = EMPTY_STACK;
    if (reader->version == MEMPROF_WITH_TABLES) {
        uint64_t key = cursor_u64(data);
        uint32_t known = map_find(&reader->stacks_by_key, &key);
        if (known != MAP_ABSENT)
            return reader->stacks_by_key.entries[known].value;
    } else if (stack_in_array(reader, cursor_u32(data), &stack)) {
        return stack;
    }
    cursor_fail(data);
    return EMPTY_STACK;
}

static void read_record(struct reader *reader, uint32_t function, struct cursor *data)
{
    struct heap_profile *profile = reader->profile;
    for (uint64_t left = cursor_u64(data); left && !data->overrun; left--) {
        struct allocation_site site = {.function = function, .stack = read_stack_key(reader, data)};
        for (size_t i = 0; i < reader->field_count; i++)
            block_set(&site.block, reader->fields[i], cursor_unsigned(data, block_fields[reader->fields[i]].size));
        vector_push(&profile->allocations, site);
    }
    for (uint64_t left = cursor_u64(data); left && !data->overrun; left--) {
        struct call_site site = {.function = function, .stack = read_stack_key(reader, data)};
        if (reader->version >= MEMPROF_WITH_CALLEES) {
            size_t count = cursor_check_count(data, cursor_u64(data), sizeof(uint64_t));
            list_assign(&profile->arena, &site.callees, cursor_bytes(data, count * sizeof(uint64_t)).data, count);
        }
        vector_push(&profile->calls, site);
    }
}

static bool read_records(struct reader *reader, struct table_reader table, struct error *error)
{
    uint64_t guid = 0;
    struct cursor data;
    while (table_next(&table, &guid, &data)) {
        read_record(reader, heap_function(reader->profile, guid), &data);
        if (data.overrun || data.left)
            return fail(error, "the indexed profile is damaged in the record of 0x%" PRIx64, guid);
    }
    return !table.items.overrun || damaged(error, "records");
}

static uint64_t offset_of(const struct reader *reader, struct cursor place)
{
    return reader->file.size - place.left;
}

static bool read_with_tables(struct reader *reader, struct cursor section, struct error *error)
{
    enum { RECORD_INDEX, FRAME_ITEMS, FRAME_INDEX, STACK_ITEMS, STACK_INDEX, OFFSET_COUNT };
    uint64_t offsets[OFFSET_COUNT];
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        offsets[i] = cursor_u64(&section);
    if (!read_schema(reader, &section, error))
        return false;
    if (!read_frame_table(reader, table_open(reader->file, offsets[FRAME_ITEMS], offsets[FRAME_INDEX], true)))
        return damaged(error, "frames");
    if (!read_stack_table(reader, table_open(reader->file, offsets[STACK_ITEMS], offsets[STACK_INDEX], false)))
        return damaged(error, "call stacks");
    return read_records(reader, table_open(reader->file, offset_of(reader, section), offsets[RECORD_INDEX], true),
                        error);
}

static bool read_with_arrays(struct reader *reader, struct cursor section, struct name_pool *names, struct error *error)
{
    uint64_t stack_array = cursor_u64(&section);
    uint64_t record_items = cursor_u64(&section);
    uint64_t record_index = cursor_u64(&section);
    uint64_t data_section = 0;
    if (reader->version >= MEMPROF_WITH_CALLEES) {
        data_section = cursor_u64(&section);
        read_summary(reader->profile, &section);
    }
    if (!read_schema(reader, &section, error))
        return false;
    struct cursor frames = cursor_split(&section, stack_array - offset_of(reader, section));
    while (frames.left)
        vector_push(&reader->frames, read_frame(reader, &frames));
    reader->stack_array = cursor_bytes(&section, record_items - stack_array);
    if (frames.overrun || section.overrun)
        return damaged(error, frames.overrun ? "frames" : "call stacks");
    reader->stacks_from = allocate_zeroed(uint32_t, reader->stack_array.size / sizeof(uint32_t));
    if (!read_records(reader, table_open(reader->file, record_items, record_index, true), error))
        return false;
    return !data_section || data_section_read(reader->profile, cursor_from(reader->file, data_section), names) ||
           damaged(error, "data accesses");
}

bool indexed_read(struct heap_profile *profile, struct bytes file, struct name_pool *names, struct error *error)
{
    struct cursor section;
    if (!read_container(file, &section, error))
        return false;
    profile->is_finished = true;
    struct reader reader = {.profile = profile, .file = file, .version = cursor_u64(&section)};
    if (section.overrun)
        return damaged(error, "header");
    if (reader.version < MEMPROF_WITH_TABLES || reader.version > MEMPROF_WITH_CALLEES)
        return fail(error, "MemProf version %" PRIu64 " is not supported, only 2, 3 and 4", reader.version);
    bool succeeded = reader.version == MEMPROF_WITH_TABLES ? read_with_tables(&reader, section, error)
                                                           : read_with_arrays(&reader, section, names, error);
    vector_free(&reader.scratch);
    map_free(&reader.frames_by_key);
    map_free(&reader.stacks_by_key);
    vector_free(&reader.frames);
    free(reader.stacks_from);
    return succeeded;
}

#include "formats/perf/data_header.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/perf/data_records.h"

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, MAX_EVENTS = 1 << 16, SECTION_SIZE = sizeof(struct perf_section) };

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_AUX_TRACE = 18,
    FEATURE_FOLDER = 24,
};

static bool starts_with_magic(struct bytes start, const char *magic)
{
    return start.size >= MAGIC_SIZE && memcmp(start.data, magic, MAGIC_SIZE) == 0;
}

bool perf_has_magic(struct bytes start)
{
    return starts_with_magic(start, "PERFILE2") || starts_with_magic(start, "2ELIFREP") ||
           starts_with_magic(start, "PERFFILE");
}

static struct perf_section read_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct perf_section){offset, cursor_u64(cursor)};
}

bool perf_read_header(struct bytes start, struct perf_header *header, struct error *error)
{
    const char *remedy = "convert it with `perf script -F ip,brstack --show-mmap-events`";
    if (starts_with_magic(start, "2ELIFREP"))
        return fail(error, "a big-endian perf.data, which is not supported; %s", remedy);
    if (!starts_with_magic(start, "PERFILE2"))
        return fail(error, "a perf.data of version 1, which is not supported; %s", remedy);
    struct cursor cursor = cursor_from(start, MAGIC_SIZE);
    uint64_t size = cursor_u64(&cursor);
    *header = (struct perf_header){.is_pipe = size == PIPE_HEADER_SIZE, .data.offset = PIPE_HEADER_SIZE};
    if (header->is_pipe)
        return true;
    header->attribute_size = cursor_u64(&cursor);
    header->attributes = read_section(&cursor);
    header->data = read_section(&cursor);
    cursor_skip(&cursor, SECTION_SIZE);
    header->features = cursor_u64(&cursor);
    header->is_folder = header->features >> FEATURE_FOLDER & 1;
    if (cursor.overrun)
        return fail(error, "the file is cut short within its header");
    if (header->data.offset < PERF_HEADER_SIZE || header->data.offset > INT64_MAX || header->data.size > INT64_MAX)
        return fail(error, "damaged header: the records cannot be at offset %" PRIu64, header->data.offset);
    return true;
}

static struct cursor open_section(const struct perf_surroundings *file, struct perf_section section)
{
    if (!section.size)
        return (struct cursor){0};
    struct cursor rest = section.offset < file->tail_offset
                             ? cursor_from(file->head, section.offset)
                             : cursor_from(file->tail, section.offset - file->tail_offset);
    return cursor_split(&rest, section.size);
}

static bool have_same_layout(const struct perf_attribute *left, const struct perf_attribute *right)
{
    return left->sample_type == right->sample_type && left->read_format == right->read_format &&
           left->branch_sample_type == right->branch_sample_type && left->has_sample_ids == right->has_sample_ids;
}

static bool add_attribute(struct perf_description *description, struct bytes bytes, struct cursor ids,
                          struct error *error)
{
    if (bytes.size < PERF_ATTR_SIZE_VER0)
        return fail(error, "an event's attributes are damaged");
    if (description->attributes.count == MAX_EVENTS)
        return fail(error, "more than %d events, which is the limit", MAX_EVENTS);
    // The structure only ever grows at its end, and what an older one lacks is zero.
    struct perf_event_attr stored = {0};
    memcpy(&stored, bytes.data, MIN(bytes.size, sizeof stored));
    struct perf_attribute attribute = {
        .type = stored.type,
        .config = stored.config,
        .sample_type = stored.sample_type,
        .read_format = stored.read_format,
        .branch_sample_type = stored.branch_sample_type,
        .has_sample_ids = stored.sample_id_all,
    };
    while (ids.left >= sizeof(uint64_t)) {
        uint64_t id = cursor_u64(&ids);
        *map_value(&description->attribute_of_id, &id) = (uint32_t)description->attributes.count;
    }
    vector_push(&description->attributes, attribute);
    description->layouts_differ |= !have_same_layout(&description->attributes.items[0], &attribute);
    return true;
}

bool perf_read_attributes(struct perf_description *description, const struct perf_header *header,
                          const struct perf_surroundings *file, struct error *error)
{
    struct cursor table = open_section(file, header->attributes);
    if (header->attribute_size < SECTION_SIZE || table.left < header->attribute_size)
        return fail(error, "the list of events at offset %" PRIu64 " is cut short or damaged",
                    header->attributes.offset);
    size_t bytes_for_ids = file->head.size + file->tail.size;
    while (table.left >= header->attribute_size) {
        struct bytes attribute = cursor_bytes(&table, header->attribute_size - SECTION_SIZE);
        struct cursor ids = open_section(file, read_section(&table));
        if (ids.overrun || ids.left > bytes_for_ids)
            return fail(error, "the ids of event %zu are cut short or damaged", description->attributes.count);
        bytes_for_ids -= ids.left;
        if (!add_attribute(description, attribute, ids, error))
            return false;
    }
    description->has_aux_trace = header->features >> FEATURE_AUX_TRACE & 1;
    return true;
}

static const char *keep_text(struct arena *texts, struct bytes padded)
{
    return arena_text(texts, (const char *)padded.data,
                      padded.size ? strnlen((const char *)padded.data, padded.size) : 0);
}

static const char *read_sized_text(struct arena *texts, struct cursor *cursor)
{
    return keep_text(texts, cursor_bytes(cursor, cursor_u32(cursor)));
}

// perf lists the kernel under the path at which it found its file, if it did.
static bool names_the_kernel(uint16_t misc, const char *path)
{
    return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL && path[0] != '[' && !strstr(path, ".ko");
}

static void read_build_id(struct perf_description *description, struct cursor *cursor)
{
    enum { HAS_SIZE = 1 << 15, PADDING = 3 };
    cursor_skip(cursor, sizeof(uint32_t));
    uint16_t misc = cursor_u16(cursor);
    uint16_t size = cursor_u16(cursor);
    struct cursor body = cursor_split(cursor, size - sizeof(struct perf_event_header));
    cursor_skip(&body, sizeof(int32_t));
    struct bytes id = cursor_bytes(&body, PERF_BUILD_ID_SIZE);
    uint8_t id_size = cursor_u8(&body);
    cursor_skip(&body, PADDING);
    if (body.overrun) {
        cursor_fail(cursor);
        return;
    }
    if (misc & HAS_SIZE)
        id.size = MIN(id.size, id_size);
    // Before the size was stored, shorter ids were padded with zeros.
    while (!(misc & HAS_SIZE) && id.size &&
           !memcmp(id.data + id.size - sizeof(uint32_t), &(uint32_t){0}, sizeof(uint32_t)))
        id.size -= sizeof(uint32_t);
    if (perf_misc_is_guest(misc) || !id.size)
        return;
    const char *path = keep_text(&description->texts, cursor_bytes(&body, body.left));
    id.data = arena_copy(&description->texts, id.data, id.size);
    vector_push(&description->build_ids,
                (struct perf_build_id){names_the_kernel(misc, path) ? KERNEL_MAPPING_NAME : path, id});
}

static void read_event_names(struct perf_description *description, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor);
    uint32_t attribute_size = cursor_u32(cursor);
    for (size_t i = 0; i < count && i < description->attributes.count; i++) {
        cursor_skip(cursor, attribute_size);
        uint32_t id_count = cursor_u32(cursor);
        const char *name = read_sized_text(&description->texts, cursor);
        cursor_skip(cursor, id_count * sizeof(uint64_t));
        if (cursor->overrun)
            return;
        description->attributes.items[i].name = name;
    }
}

static bool read_feature(struct perf_description *description, uint64_t feature, struct cursor cursor)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        while (cursor.left)
            read_build_id(description, &cursor);
        return !cursor.overrun;
    case FEATURE_ARCHITECTURE:
        description->architecture = read_sized_text(&description->texts, &cursor);
        return true;
    case FEATURE_EVENT_NAMES:
        read_event_names(description, &cursor);
        return true;
    default:
        return true;
    }
}

bool perf_read_features(struct perf_description *description, const struct perf_header *header,
                        const struct perf_surroundings *file)
{
    struct cursor table = cursor_over(file->tail);
    bool is_whole = true;
    for (uint64_t features = header->features; features; features &= features - 1) {
        struct cursor section = open_section(file, read_section(&table));
        section.overrun |= table.overrun;
        is_whole &= read_feature(description, (uint64_t)__builtin_ctzll(features), section);
    }
    return is_whole;
}

bool perf_record_describes(uint32_t type)
{
    return type == RECORD_ATTRIBUTE || type == RECORD_BUILD_ID || type == RECORD_FEATURE ||
           type == RECORD_AUX_TRACE_INFO;
}

bool perf_read_describing_record(struct perf_description *description, struct bytes record, struct error *error)
{
    struct cursor body = cursor_from(record, sizeof(struct perf_event_header));
    switch (perf_record_header(record.data).type) {
    case RECORD_ATTRIBUTE: {
        struct cursor size_field = cursor_from(record, sizeof(struct perf_event_header) + sizeof(uint32_t));
        uint32_t size = cursor_u32(&size_field);
        struct bytes attribute = cursor_bytes(&body, size ? size : PERF_ATTR_SIZE_VER0);
        return add_attribute(description, attribute, body, error);
    }
    case RECORD_BUILD_ID:
        return read_feature(description, FEATURE_BUILD_ID, cursor_over(record)) || fail(error, "damaged build id");
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return read_feature(description, feature, body) || fail(error, "damaged list of build ids");
    }
    default:
        description->has_aux_trace = true;
        return true;
    }
}

bool perf_attribute_has_branches(const struct perf_attribute *attribute)
{
    return (attribute->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           !(attribute->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

const char *perf_attribute_name(const struct perf_attribute *attribute, struct arena *texts)
{
    enum { LONGEST_NAME = 64 };
    static const char *const usual[][2] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock"},
    };
    char made_up[LONGEST_NAME];
    if (attribute->type < COUNT_OF(usual) && attribute->config < COUNT_OF(usual[0]))
        snprintf(made_up, sizeof made_up, "%s", usual[attribute->type][attribute->config]);
    else if (attribute->type == PERF_TYPE_RAW)
        snprintf(made_up, sizeof made_up, "raw 0x%" PRIx64, attribute->config);
    else
        snprintf(made_up, sizeof made_up, "type %" PRIu32 ", config 0x%" PRIx64, attribute->type, attribute->config);
    const char *name = attribute->name ? attribute->name : made_up;
    return arena_text(texts, name, strlen(name));
}

static bool has_filtered_branches(const struct perf_description *description)
{
    const uint64_t filters = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
                             PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
    for (size_t i = 0; i < description->attributes.count; i++) {
        const struct perf_attribute *attribute = &description->attributes.items[i];
        if (perf_attribute_has_branches(attribute) && (attribute->branch_sample_type & filters) &&
            !(attribute->branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
            return true;
    }
    return false;
}

bool perf_check_has_branches(const struct perf_description *description, struct error *error)
{
    if (has_filtered_branches(description))
        return fail(error, "recorded with a filter on the kind of branch, so what ran between two of them is unknown; "
                           "record with `perf record -b` or `-j any,u`");
    bool has_call_stacks = false;
    for (size_t i = 0; i < description->attributes.count; i++) {
        if (perf_attribute_has_branches(&description->attributes.items[i]))
            return true;
        has_call_stacks |= (description->attributes.items[i].sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
    }
    if (description->has_aux_trace)
        return fail(error, "a raw AUX trace (Intel PT, ETM or SPE); turn it into branch samples with "
                           "`perf inject --itrace=i100usl --strip -i TRACE -o branches.data`");
    if (has_call_stacks)
        return fail(error, "recorded in LBR call-stack mode, which keeps calls instead of the last branches; "
                           "record with `perf record -b`, and `--call-graph fp` for contexts");
    return fail(error, "recorded without branch records; record with `perf record -b`, or give --use-lbr=false to "
                       "make a profile from the sampled addresses");
}

void perf_description_free(struct perf_description *description)
{
    vector_free(&description->attributes);
    map_free(&description->attribute_of_id);
    vector_free(&description->build_ids);
    arena_free(&description->texts);
}

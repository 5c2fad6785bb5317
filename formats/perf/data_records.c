#include "formats/perf/data_records.h"

#include <sys/mman.h>

enum { WORD = sizeof(uint64_t), BRANCH_SIZE = 3 * WORD, FIRST_SIMPLEPERF_TYPE = 1 << 15 };

static struct cursor body_of(struct bytes record)
{
    return (struct cursor){record.data + sizeof(struct perf_event_header),
                           record.size - sizeof(struct perf_event_header), false};
}

// The size of those of some one-word fields that are present.
static size_t size_of_fields(uint64_t present, uint64_t fields)
{
    size_t size = 0;
    for (present &= fields; present; present &= present - 1)
        size += WORD;
    return size;
}

uint64_t perf_record_payload_size(struct bytes record)
{
    struct perf_event_header header = perf_record_header(record.data);
    struct cursor body = body_of(record);
    if (header.type == RECORD_AUX_TRACE)
        return cursor_u64(&body);
    if (header.type == RECORD_TRACING_DATA)
        return ((uint64_t)cursor_u32(&body) + WORD - 1) / WORD * WORD;
    // simpleperf keeps the upper half of a size in `misc`.
    return header.type >= FIRST_SIMPLEPERF_TYPE ? header.misc * (UINT16_MAX + UINT64_C(1)) : 0;
}

struct cursor perf_record_compressed_data(struct bytes record)
{
    struct cursor body = body_of(record);
    return perf_record_header(record.data).type == RECORD_COMPRESSED ? body : cursor_split(&body, cursor_u64(&body));
}

// Records that perf made up have id 0, and are laid out as the first event's.
static const struct perf_attribute *attribute_with_id_at(const struct perf_description *description,
                                                         struct bytes record, size_t offset)
{
    struct cursor cursor = cursor_from(record, offset);
    uint64_t id = cursor_u64(&cursor);
    uint32_t index = map_find(&description->attribute_of_id, &id);
    return &description->attributes.items[index == MAP_ABSENT ? 0 : description->attribute_of_id.entries[index].value];
}

// perf sees to it that all events keep their id in one place.
static inline const struct perf_attribute *attribute_of_sample(const struct perf_description *description,
                                                               struct bytes record)
{
    const struct perf_attribute *first = description->attributes.items;
    if (!description->layouts_differ || !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    size_t offset = sizeof(struct perf_event_header);
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
        offset +=
            size_of_fields(first->sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return attribute_with_id_at(description, record, offset);
}

static const struct perf_attribute *attribute_of_event(const struct perf_description *description, struct bytes record)
{
    const struct perf_attribute *first = description->attributes.items;
    if (!description->layouts_differ || !first->has_sample_ids ||
        !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    size_t from_end = WORD;
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
        from_end += size_of_fields(first->sample_type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    return attribute_with_id_at(description, record, record.size - from_end);
}

size_t perf_sample_time_offset(const struct perf_description *description, struct bytes record)
{
    uint64_t fields = attribute_of_sample(description, record)->sample_type;
    size_t offset = sizeof(struct perf_event_header) +
                    size_of_fields(fields, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
    return fields & PERF_SAMPLE_TIME ? offset : 0;
}

static void skip_counter_values(struct cursor *cursor, uint64_t format)
{
    enum { FORMAT_LOST = 1 << 4 };
    size_t value_size = WORD + size_of_fields(format, PERF_FORMAT_ID | FORMAT_LOST);
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    cursor_skip(cursor, size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    cursor_skip(cursor, cursor_check_count(cursor, count, value_size) * value_size);
}

// The fields after the branches, which are all those added since 2012, are never needed.
void perf_read_sample(const struct perf_description *description, struct bytes record, const uint8_t *base,
                      struct trace_sample *sample)
{
    const struct perf_attribute *attribute = attribute_of_sample(description, record);
    uint64_t fields = attribute->sample_type;
    struct cursor cursor = body_of(record);
    *sample = (struct trace_sample){.weight = 1, .pid = UNKNOWN_PID, .branch_size = BRANCH_SIZE};
    cursor_skip(&cursor, fields & PERF_SAMPLE_IDENTIFIER ? WORD : 0);
    if (fields & PERF_SAMPLE_IP)
        sample->address = cursor_u64(&cursor);
    if (fields & PERF_SAMPLE_TID)
        sample->pid = (int32_t)cursor_u64(&cursor);
    if (fields & PERF_SAMPLE_TIME)
        sample->time = cursor_u64(&cursor);
    cursor_skip(&cursor, size_of_fields(fields, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                    PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(&cursor, attribute->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = (uint32_t)cursor_check_count(&cursor, cursor_u64(&cursor), WORD);
        sample->chain_offset = (size_t)(cursor_bytes(&cursor, sample->chain_length * WORD).data - base);
    }
    if (fields & PERF_SAMPLE_RAW)
        cursor_skip(&cursor, cursor_u32(&cursor));
    if (perf_attribute_has_branches(attribute)) {
        uint64_t count = cursor_u64(&cursor);
        cursor_skip(&cursor, attribute->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? WORD : 0);
        sample->branch_count = (uint32_t)cursor_check_count(&cursor, count, BRANCH_SIZE);
        sample->branches_offset = (size_t)(cursor.at - base);
    }
    sample->is_damaged = cursor.overrun;
    // A guest's addresses mean nothing in the host's mappings.
    if (perf_misc_is_guest(perf_record_header(record.data).misc))
        sample->pid = GUEST_PID;
}

bool perf_record_is_event(uint32_t type)
{
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK;
}

// The time among the fields that end the record.
static uint64_t time_of_event(const struct perf_attribute *attribute, const struct cursor *body)
{
    if (!attribute->has_sample_ids || !(attribute->sample_type & PERF_SAMPLE_TIME))
        return 0;
    size_t from_end = size_of_fields(attribute->sample_type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                                 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    return from_end <= body->left ? trace_word(body->at + body->left - from_end, 0) : 0;
}

static void read_mapping(struct perf_event_header header, struct cursor *body, struct trace_event *event)
{
    enum { FILE_IDENTITY_SIZE = 24, BUILD_ID_OFFSET = 4 };
    event->kind = EVENT_MAP;
    event->start = cursor_u64(body);
    event->size = cursor_u64(body);
    event->file_offset = cursor_u64(body);
    event->is_executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA) && !perf_misc_is_guest(header.misc);
    if (header.type == PERF_RECORD_MMAP2) {
        struct bytes identity = cursor_bytes(body, FILE_IDENTITY_SIZE);
        if (identity.size && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
            event->build_id =
                (struct bytes){identity.data + BUILD_ID_OFFSET, MIN(identity.data[0], PERF_BUILD_ID_SIZE)};
        // Some writers leave the protection at zero.
        uint32_t protection = cursor_u32(body);
        event->is_executable &= !protection || (protection & PROT_EXEC);
        cursor_skip(body, sizeof(uint32_t));
    }
    if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        event->pid = KERNEL_PID;
    event->text = cursor_string(body);
}

bool perf_read_event(const struct perf_description *description, struct bytes record, struct trace_event *event)
{
    struct perf_event_header header = perf_record_header(record.data);
    struct cursor body = body_of(record);
    *event = (struct trace_event){.time = time_of_event(attribute_of_event(description, record), &body), .text = ""};
    event->pid = (int32_t)cursor_u32(&body);
    if (header.type == PERF_RECORD_FORK) {
        event->kind = EVENT_FORK;
        event->parent_pid = (int32_t)cursor_u32(&body);
        event->tid = (int32_t)cursor_u32(&body);
        cursor_skip(&body, sizeof(uint32_t));
        uint64_t own_time = cursor_u64(&body);
        event->is_synthesized = (header.misc & PERF_RECORD_MISC_FORK_EXEC) || (!own_time && !event->time);
        return !body.overrun;
    }
    event->tid = (int32_t)cursor_u32(&body);
    if (header.type == PERF_RECORD_COMM) {
        event->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
        event->text = cursor_string(&body);
    } else {
        read_mapping(header, &body, event);
    }
    return !body.overrun;
}

bool perf_records_are_timed(const struct perf_description *description)
{
    const struct perf_attribute *first = description->attributes.items;
    return first->has_sample_ids && (first->sample_type & PERF_SAMPLE_TIME);
}

uint64_t perf_record_lost_count(struct bytes record)
{
    struct cursor body = body_of(record);
    cursor_skip(&body, perf_record_header(record.data).type == PERF_RECORD_LOST ? WORD : 0);
    return cursor_u64(&body);
}

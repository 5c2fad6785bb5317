#include "formats/sample/table_reader.h"

#include "formats/sample/context_builder.h"

enum { LEAST_SUMMARY_ENTRY_SIZE = 3, LEAST_FRAME_SIZE = 3, NAMES_PER_TURN = 256, MANY_NAMES = 1024 };

void table_take_summary(struct table_reader *reader)
{
    struct cursor *cursor = &reader->input.cursor;
    struct summary *summary = &reader->reading->summary;
    summary->total = cursor_uleb(cursor);
    summary->max_count = cursor_uleb(cursor);
    summary->max_head = cursor_uleb(cursor);
    summary->count_number = cursor_uleb(cursor);
    summary->function_number = cursor_uleb(cursor);
    size_t count = cursor_check_count(cursor, cursor_uleb(cursor), LEAST_SUMMARY_ENTRY_SIZE);
    for (size_t i = 0; i < count; i++) {
        struct summary_entry *entry = &summary->entries[MIN(i, SUMMARY_CUTOFF_COUNT - 1)];
        entry->cutoff = (uint32_t)cursor_uleb(cursor);
        entry->min_count = cursor_uleb(cursor);
        entry->count_number = cursor_uleb(cursor);
    }
    reader->reading->has_summary = count == SUMMARY_CUTOFF_COUNT;
}

static void intern_names(const struct table_reader *reader, const struct name_request *requests, size_t count)
{
    // Even a team of one thread costs a system call, which shows in a merge of tiny profiles.
    if (count <= MANY_NAMES) {
        names_intern(reader->profile->names, requests, count);
        return;
    }
#pragma omp parallel for schedule(dynamic) num_threads(reader->reading->threads)
    for (size_t i = 0; i < count; i += NAMES_PER_TURN)
        names_intern(reader->profile->names, &requests[i], MIN(count - i, NAMES_PER_TURN));
}

// Interns the next `count` strings, or with SIZE_MAX all that are left, and appends the names.
static void take_strings(struct table_reader *reader, size_t count, name_vector *names)
{
    struct cursor *cursor = &reader->input.cursor;
    VECTOR(struct name_request) requests = {0};
    const uint8_t *line_break = memchr(cursor->at, '\n', cursor->left);
    while (requests.count < count && (cursor->left || count != SIZE_MAX)) {
        const uint8_t *start = cursor->at;
        cursor_string(cursor);
        if (line_break && line_break < cursor->at)
            record_reader_reject(&reader->input, "a name holds a line break");
        if (cursor->overrun)
            break;
        vector_push(&requests, (struct name_request){.text = {start, (size_t)(cursor->at - start) - 1}});
    }
    const struct name **added = vector_extend(names, requests.count);
    for (size_t i = 0; i < requests.count; i++)
        requests.items[i].name = &added[i];
    intern_names(reader, requests.items, requests.count);
    vector_free(&requests);
}

void table_take_names(struct table_reader *reader, uint64_t flags)
{
    struct cursor *cursor = &reader->input.cursor;
    bool is_fixed = flags & FLAG_NAMES_FIXED_LENGTH;
    size_t count = cursor_check_count(cursor, cursor_uleb(cursor), is_fixed ? sizeof(uint64_t) : 1);
    reader->names.count = 0;
    if (flags & (FLAG_NAMES_HASHED | FLAG_NAMES_FIXED_LENGTH)) {
        reader->profile->traits.has_hashed_names = true;
        for (size_t i = 0; i < count && !cursor->overrun; i++)
            vector_push(&reader->names,
                        name_intern_hash(reader->profile->names, is_fixed ? cursor_u64(cursor) : cursor_uleb(cursor)));
    } else {
        take_strings(reader, count, &reader->names);
    }
    reader->input.names = reader->names.items;
    reader->input.name_count = reader->names.count;
}

void table_take_symbols(struct table_reader *reader)
{
    take_strings(reader, SIZE_MAX, &reader->profile->symbols);
}

struct path_frame {
    struct record *record;
    struct location call_site; // Of the next frame.
    size_t end;                // From the first frame's start.
};

static size_t common_prefix(const uint8_t *left, const uint8_t *right, size_t limit)
{
    size_t length = 0;
    while (length + sizeof(uint64_t) <= limit && memcmp(left + length, right + length, sizeof(uint64_t)) == 0)
        length += sizeof(uint64_t);
    while (length < limit && left[length] == right[length])
        length++;
    return length;
}

// The table is sorted, so a context mostly starts with the bytes of the one before, and those need no second look.
void table_take_contexts(struct table_reader *reader)
{
    struct record_reader *input = &reader->input;
    size_t count = cursor_check_count(&input->cursor, cursor_uleb(&input->cursor), 1 + LEAST_FRAME_SIZE);
    if (count && (!reader->profile->traits.has_contexts || reader->contexts.count))
        record_reader_reject(input, "the summary announces no such table of contexts");
    struct context_builder builder = {.profile = reader->profile};
    VECTOR(struct path_frame) path = {0};
    const uint8_t *previous = NULL;
    for (; count && !input->cursor.overrun; count--) {
        uint64_t depth = cursor_uleb(&input->cursor);
        if (!depth || depth > PROFILE_MAX_DEPTH) {
            record_reader_reject(input, depth ? PROFILE_TOO_DEEP : "a context has no frames");
            break;
        }
        const uint8_t *start = input->cursor.at;
        size_t same = path.count ? common_prefix(previous, start, MIN(vector_last(&path).end, input->cursor.left)) : 0;
        while (path.count && (path.count > depth || vector_last(&path).end > same))
            path.count--;
        cursor_skip(&input->cursor, path.count ? vector_last(&path).end : 0);
        while (path.count < depth) {
            const struct name *name = record_reader_name(input);
            struct location call_site = record_reader_location(input);
            if (input->cursor.overrun)
                break;
            struct path_frame caller = path.count ? vector_last(&path) : (struct path_frame){0};
            struct record *record = context_builder_enter(&builder, caller.record, caller.call_site, name);
            vector_push(&path, (struct path_frame){record, call_site, (size_t)(input->cursor.at - start)});
        }
        if (path.count == depth)
            vector_push(&reader->contexts, vector_last(&path).record);
        previous = start;
    }
    vector_free(&path);
    context_builder_finish(&builder);
}

const struct name *table_key_name(const struct table_reader *reader, struct record_reader *input, uint64_t key)
{
    bool has_contexts = reader->profile->traits.has_contexts;
    if (key < (has_contexts ? reader->contexts.count : reader->names.count))
        return has_contexts ? reader->contexts.items[key]->name : reader->names.items[key];
    record_reader_reject(input, has_contexts ? "a context is not in the table of contexts"
                                             : "a function is not in the name table");
    return NULL;
}

static const struct callee *find_inlinee(const callee_list *inlinees, uint64_t likely, struct location location,
                                         const struct name *name)
{
    bool is_there = likely < inlinees->count && inlinees->items[likely].name == name &&
                    location_order(inlinees->items[likely].location) == location_order(location);
    return is_there ? &inlinees->items[likely] : callee_find(inlinees, location, name);
}

// `record` is null if the entry is for something that has no samples.
static void take_metadata_entry(struct table_reader *reader, uint64_t flags, struct record *record, size_t depth)
{
    struct record_reader *input = &reader->input;
    uint64_t checksum = flags & FLAG_METADATA_PROBES ? cursor_uleb(&input->cursor) : 0;
    uint64_t attributes = flags & FLAG_METADATA_ATTRIBUTES ? cursor_uleb(&input->cursor) : 0;
    if (attributes > UINT32_MAX || depth >= PROFILE_MAX_DEPTH)
        record_reader_reject(input, attributes > UINT32_MAX ? "the attributes are too large" : PROFILE_TOO_DEEP);
    if (record && !record->is_placeholder) {
        record->checksum = checksum;
        record->attributes = (uint32_t)attributes;
        reader->profile->traits.has_attributes |= attributes != 0;
    }
    if (reader->profile->traits.has_contexts)
        return;
    uint64_t count = cursor_uleb(&input->cursor);
    for (uint64_t i = 0; i < count; i++) {
        struct location location = record_reader_location(input);
        const struct name *name = record_reader_name(input);
        if (input->cursor.overrun)
            return;
        const struct callee *inlinee = record ? find_inlinee(&record->inlinees, i, location, name) : NULL;
        take_metadata_entry(reader, flags, inlinee ? inlinee->record : NULL, depth + 1);
    }
}

void table_take_metadata(struct table_reader *reader, uint64_t flags)
{
    struct profile *profile = reader->profile;
    profile->traits.has_probes |= (flags & FLAG_METADATA_PROBES) != 0;
    while (reader->input.cursor.left) {
        uint64_t key = cursor_uleb(&reader->input.cursor);
        const struct name *name = table_key_name(reader, &reader->input, key);
        if (name)
            take_metadata_entry(
                reader, flags, profile->traits.has_contexts ? reader->contexts.items[key] : profile_find(profile, name),
                0);
    }
}

void table_reader_free(struct table_reader *reader)
{
    record_reader_free(&reader->input);
    vector_free(&reader->names);
    vector_free(&reader->contexts);
}

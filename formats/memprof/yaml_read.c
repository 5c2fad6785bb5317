#include "formats/binary/symbol_names.h"
#include "formats/memprof/data_section.h"
#include "formats/memprof/yaml.h"
#include "formats/memprof/yaml/values.h"

// The required keys of a mapping that needs all its first `count`.
#define FIRST_KEYS(count) ((1U << (count)) - 1)

struct reader {
    struct yaml_stream stream;
    struct yaml_part *part;
    struct heap_profile *profile;
    struct name_pool *names;
    const char *field_names[BLOCK_LAST_FIELD + 1];
    VECTOR(uint32_t) frames;
    VECTOR(uint64_t) callees;
    VECTOR(struct data_location) locations;
};

// A sign, a point or an exponent, as a JSON library may write it, makes a wrong number and not a name.
static bool looks_like_number(struct bytes text)
{
    if (text.size >= 2 && text.data[0] == '0' && (text.data[1] == 'x' || text.data[1] == 'X'))
        return true;
    for (size_t i = 0; i < text.size; i++)
        if ((text.data[i] < '0' || text.data[i] > '9') && !strchr(i ? "+-.eE" : "+-.", text.data[i]))
            return false;
    return true;
}

// A number, or a name. The pool hashes each name only once.
static uint64_t read_guid(struct reader *reader)
{
    struct yaml_stream *stream = &reader->stream;
    if (stream->next->type == YAML_SCALAR_EVENT && looks_like_number(stream->next->text))
        return values_number(stream, UINT64_MAX);
    const char *name = values_peek_string(stream, "a GUID or a function's name");
    uint64_t guid = name_intern(reader->names, name, profile_name_length(name))->guid;
    stream_take(stream, YAML_SCALAR_EVENT);
    return guid;
}

static struct heap_frame read_frame(struct reader *reader)
{
    struct yaml_stream *stream = &reader->stream;
    enum { FUNCTION, LINE_OFFSET, COLUMN, IS_INLINE, KEY_COUNT };
    static const char *const keys[] = {"Function", "LineOffset", "Column", "IsInlineFrame", NULL};
    struct yaml_mapping mapping = {.what = "a frame", .keys = keys, .required = FIRST_KEYS(KEY_COUNT)};
    struct heap_frame frame = {0};
    for (int key = 0; (key = values_next_key(stream, &mapping)) != MAPPING_ENDED;) {
        if (key == FUNCTION)
            frame.function = read_guid(reader);
        else if (key == LINE_OFFSET)
            frame.line_offset = (uint32_t)values_number(stream, UINT32_MAX);
        else if (key == COLUMN)
            frame.column = (uint32_t)values_number(stream, UINT32_MAX);
        else
            frame.is_inline = values_truth(stream);
    }
    return frame;
}

static uint32_t read_stack(struct reader *reader)
{
    struct yaml_stream *stream = &reader->stream;
    reader->frames.count = 0;
    for (bool more = values_first_item(stream); more; more = values_next_item(stream))
        vector_push(&reader->frames, heap_frame(reader->profile, read_frame(reader)));
    return heap_stack_of(reader->profile, reader->frames.items, reader->frames.count);
}

static void read_block(struct reader *reader, struct heap_block *block)
{
    struct yaml_mapping mapping = {.what = "a MemInfoBlock", .keys = reader->field_names};
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        unsigned id = (unsigned)key + 1;
        block_set(block, id, values_number(&reader->stream, block_field_limit(id)));
    }
    reader->profile->schema |= block->schema;
}

static void read_allocation(struct reader *reader)
{
    enum { CALLSTACK, BLOCK, KEY_COUNT };
    static const char *const keys[] = {"Callstack", "MemInfoBlock", NULL};
    struct yaml_mapping mapping = {.what = "an allocation site", .keys = keys, .required = FIRST_KEYS(KEY_COUNT)};
    struct allocation_site site = {0};
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        if (key == CALLSTACK)
            site.stack = read_stack(reader);
        else
            read_block(reader, &site.block);
    }
    vector_push(&reader->profile->allocations, site);
}

static void read_callees(struct reader *reader, struct call_site *site)
{
    reader->callees.count = 0;
    for (bool more = values_first_item(&reader->stream); more; more = values_next_item(&reader->stream))
        vector_push(&reader->callees, read_guid(reader));
    list_assign(&reader->profile->arena, &site->callees, reader->callees.items, reader->callees.count);
}

static void read_call(struct reader *reader)
{
    enum { FRAMES, CALLEES };
    static const char *const keys[] = {"Frames", "CalleeGuids", NULL};
    struct yaml_mapping mapping = {.what = "a call site", .keys = keys, .required = 1U << FRAMES};
    struct call_site site = {0};
    if (reader->stream.next->type == YAML_SEQUENCE_START_EVENT) { // The earlier form.
        site.stack = read_stack(reader);
    } else {
        for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
            if (key == FRAMES)
                site.stack = read_stack(reader);
            else
                read_callees(reader, &site);
        }
    }
    vector_push(&reader->profile->calls, site);
}

static void read_list(struct reader *reader, void (*read_item)(struct reader *))
{
    const char *subject = reader->stream.subject;
    for (bool more = values_first_item(&reader->stream); more; more = values_next_item(&reader->stream)) {
        read_item(reader);
        reader->stream.subject = subject;
    }
}

static void read_record(struct reader *reader)
{
    enum { GUID, ALLOCATIONS, CALLS };
    static const char *const keys[] = {"GUID", "AllocSites", "CallSites", NULL};
    struct yaml_mapping mapping = {.what = "a record", .keys = keys, .required = 1U << GUID};
    struct heap_profile *profile = reader->profile;
    size_t first_allocation = profile->allocations.count;
    size_t first_call = profile->calls.count;
    uint32_t function = 0;
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        if (key == GUID)
            function = heap_function(profile, read_guid(reader));
        else
            read_list(reader, key == ALLOCATIONS ? read_allocation : read_call);
    }
    for (size_t i = first_allocation; i < profile->allocations.count; i++)
        profile->allocations.items[i].function = function;
    for (size_t i = first_call; i < profile->calls.count; i++)
        profile->calls.items[i].function = function;
    reader->part->record_count++;
}

// The compiler looks data up by its name without any suffix but that of -funique-internal-linkage-names.
static size_t data_symbol_length(const char *name)
{
    static const char unique[] = ".__uniq.";
    const char *suffix = strstr(name, unique);
    const char *dot = strchr(suffix ? suffix + strlen(unique) : name, '.');
    return dot && dot != name ? (size_t)(dot - name) : strlen(name);
}

static const struct name *read_name(struct reader *reader, bool is_symbol)
{
    struct yaml_stream *stream = &reader->stream;
    const char *text = values_peek_string(stream, "a name");
    const struct name *name = name_intern(reader->names, text, is_symbol ? data_symbol_length(text) : strlen(text));
    if (strchr(text, DATA_STRING_SEPARATOR) || strlen(text) < stream->next->text.size)
        stream_fail(stream, stream->next->place, "%s cannot hold the bytes 0 and 1", stream->subject);
    if (is_symbol && !*text)
        stream_fail(stream, stream->next->place, "a symbol cannot be empty");
    stream_take(stream, YAML_SCALAR_EVENT);
    return name;
}

static void read_location(struct reader *reader)
{
    enum { FILE_NAME, LINE, KEY_COUNT };
    static const char *const keys[] = {"FileName", "Line", NULL};
    struct yaml_mapping mapping = {.what = "a location", .keys = keys, .required = FIRST_KEYS(KEY_COUNT)};
    struct data_location location = {0};
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        if (key == FILE_NAME)
            location.file = read_name(reader, false);
        else
            location.line = (uint32_t)values_number(&reader->stream, UINT32_MAX);
    }
    vector_push(&reader->locations, location);
}

static void read_sampled_data(struct reader *reader)
{
    enum { SYMBOL, HASH, ACCESS_COUNT, LOCATIONS };
    static const char *const keys[] = {"Symbol", "Hash", "AccessCount", "Locations", NULL};
    struct yaml_mapping mapping = {.what = "a sampled record", .keys = keys, .required = 1U << ACCESS_COUNT};
    struct data_subject subject = {0};
    uint64_t count = 0;
    reader->locations.count = 0;
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        if (key == SYMBOL)
            subject.symbol = read_name(reader, true);
        else if (key == HASH)
            subject.hash = values_number(&reader->stream, UINT64_MAX);
        else if (key == ACCESS_COUNT)
            count = values_number(&reader->stream, UINT64_MAX);
        else
            read_list(reader, read_location);
    }
    if (((mapping.seen >> SYMBOL) & 1) == ((mapping.seen >> HASH) & 1))
        stream_fail(&reader->stream, mapping.start, "a sampled record needs either Symbol or Hash");
    uint32_t record = heap_add_accesses(reader->profile, subject, count);
    for (size_t i = 0; i < reader->locations.count; i++)
        heap_add_location(reader->profile, record, reader->locations.items[i]);
}

static void read_cold_symbol(struct reader *reader)
{
    const struct name *symbol = read_name(reader, true);
    map_insert(&reader->profile->data.cold_symbols, &symbol);
}

static void read_cold_hash(struct reader *reader)
{
    uint64_t hash = values_number(&reader->stream, UINT64_MAX);
    map_insert(&reader->profile->data.cold_hashes, &hash);
}

static void read_data_accesses(struct reader *reader)
{
    static const char *const keys[] = {"SampledRecords", "KnownColdSymbols", "KnownColdStrHashes", NULL};
    static void (*const item_readers[])(struct reader *) = {read_sampled_data, read_cold_symbol, read_cold_hash};
    struct yaml_mapping mapping = {.what = "DataAccessProfiles", .keys = keys};
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;)
        read_list(reader, item_readers[key]);
    reader->part->has_data_accesses = true;
}

static void read_document(struct reader *reader)
{
    enum { RECORDS, DATA_ACCESSES };
    static const char *const keys[] = {"HeapProfileRecords", "DataAccessProfiles", NULL};
    struct yaml_mapping mapping = {.what = "the profile", .keys = keys};
    bool among_records = false;
    for (int key = 0; (key = values_next_key(&reader->stream, &mapping)) != MAPPING_ENDED;) {
        const struct event *next = reader->stream.next;
        among_records = key == RECORDS && next->type == YAML_SEQUENCE_START_EVENT && next->is_bare &&
                        !mapping.start.column && next->place.column == reader->part->indent;
        if (key == RECORDS)
            read_list(reader, read_record);
        else
            read_data_accesses(reader);
    }
    reader->part->ends_among_records = among_records && reader->stream.next->is_bare;
}

static bool read_text(struct yaml_part *part, struct digest *digest, struct name_pool *names, struct error *error)
{
    struct reader reader = {.part = part, .profile = &part->profile, .names = names};
    FOR_EACH_FIELD (id, SCHEMA_FULL)
        reader.field_names[id - 1] = block_fields[id].name;
    stream_init(&reader.stream, part->text, digest, error);
    while (stream_take(&reader.stream, YAML_DOCUMENT_START_EVENT)) {
        read_document(&reader);
        stream_take(&reader.stream, YAML_DOCUMENT_END_EVENT);
    }
    stream_deinit(&reader.stream);
    vector_free(&reader.frames);
    vector_free(&reader.callees);
    vector_free(&reader.locations);
    return !reader.stream.failed && (!digest || digest_is_read(digest));
}

bool heap_yaml_read(struct yaml_part *whole, struct name_pool *names, struct error *error)
{
    return read_text(whole, NULL, names, error);
}

bool heap_yaml_read_part(struct yaml_part *part, struct name_pool *names)
{
    struct error error;
    struct digest digest = digest_create(part->is_first ? "" : "HeapProfileRecords:\n", part->text);
    bool was_read = read_text(part, &digest, names, &error);
    digest_free(&digest);
    return was_read;
}

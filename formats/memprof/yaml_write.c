// The layout is that of LLVM's YAML library, to the column, which libyaml's emitter cannot give.
#include <inttypes.h>

#include "base/sort.h"
#include "formats/memprof/yaml.h"
#include "formats/memprof/yaml/quoting.h"

enum { VALUE_COLUMN = 17, WRAP_COLUMN = 80 };

// `lead` is all that stands before the key.
static inline void put_key(struct buffer *text, const char *lead, const char *key)
{
    size_t width = strlen(key) + 1;
    buffer_put_text(text, lead);
    buffer_put_text(text, key);
    buffer_put_u8(text, ':');
    buffer_put_repeated(text, ' ', width < VALUE_COLUMN ? VALUE_COLUMN - width : 1);
}

static inline void put_number_line(struct buffer *text, const char *lead, const char *key, uint64_t number)
{
    put_key(text, lead, key);
    buffer_put_decimal(text, number);
    buffer_put_u8(text, '\n');
}

static void put_name_line(struct buffer *text, const char *lead, const char *key, const struct name *name)
{
    put_key(text, lead, key);
    yaml_put_quoted(text, name);
    buffer_put_u8(text, '\n');
}

static void put_guid(struct buffer *text, uint64_t guid)
{
    buffer_put_text(text, "0x");
    buffer_put_hex(text, guid);
}

// Comes between the items of a list or mapping in flow style.
static void put_comma(struct buffer *text, size_t *line_start, size_t indent)
{
    buffer_put_text(text, ", ");
    if (text->count - *line_start <= WRAP_COLUMN)
        return;
    buffer_put_u8(text, '\n');
    *line_start = text->count;
    buffer_put_repeated(text, ' ', indent);
}

static void put_flow_list(struct buffer *text, const char *lead, const char *key, const uint64_t *numbers, size_t count,
                          void (*put_number)(struct buffer *, uint64_t))
{
    if (!count)
        return;
    size_t line_start = text->count;
    put_key(text, lead, key);
    buffer_put_text(text, "[ ");
    size_t indent = text->count - line_start;
    for (size_t i = 0; i < count; i++) {
        if (i)
            put_comma(text, &line_start, indent);
        put_number(text, numbers[i]);
    }
    buffer_put_text(text, " ]\n");
}

static void put_frame(struct buffer *text, const struct heap_frame *frame)
{
    size_t line_start = text->count;
    buffer_put_text(text, "          - { ");
    size_t indent = text->count - line_start;
    buffer_put_text(text, "Function: 0x");
    buffer_put_hex(text, frame->function);
    buffer_put_text(text, ", LineOffset: ");
    buffer_put_decimal(text, frame->line_offset);
    buffer_put_text(text, ", Column: ");
    buffer_put_decimal(text, frame->column);
    put_comma(text, &line_start, indent);
    if (frame->is_inline)
        buffer_put_text(text, "IsInlineFrame: true }\n");
    else
        buffer_put_text(text, "IsInlineFrame: false }\n");
}

struct yaml_writer yaml_writer_create(const struct heap_profile *profile, uint32_t schema)
{
    struct yaml_writer writer = {.profile = profile,
                                 .schema = schema,
                                 .sites = function_sites_find(profile),
                                 .frame_starts = allocate_zeroed(size_t, profile->frames.count + 1)};
    for (size_t i = 0; i < profile->frames.count; i++) {
        put_frame(&writer.frame_lines, &profile->frames.entries[i].key);
        writer.frame_starts[i + 1] = writer.frame_lines.count;
    }
    return writer;
}

void yaml_writer_free(struct yaml_writer *writer)
{
    function_sites_free(&writer->sites);
    buffer_free(&writer->frame_lines);
    free(writer->frame_starts);
}

static void put_stack(struct buffer *text, const struct yaml_writer *writer, const char *key, uint32_t stack)
{
    if (stack == EMPTY_STACK) {
        put_key(text, "      - ", key);
        buffer_put_text(text, "[]\n");
        return;
    }
    buffer_put_text(text, "      - ");
    buffer_put_text(text, key);
    buffer_put_text(text, ":\n");
    for (; stack != EMPTY_STACK; stack = stack_link(writer->profile, stack).callers) {
        const size_t *start = &writer->frame_starts[stack_link(writer->profile, stack).leaf];
        buffer_put(text, writer->frame_lines.items + start[0], start[1] - start[0]);
    }
}

void heap_yaml_put_record(const struct yaml_writer *writer, uint32_t function, struct buffer *text)
{
    const struct heap_profile *profile = writer->profile;
    const struct function_sites *sites = &writer->sites;
    put_key(text, "  - ", "GUID");
    put_guid(text, profile->functions.entries[function].key);
    buffer_put_u8(text, '\n');
    const uint32_t *starts = &sites->allocations.starts[function];
    if (starts[0] < starts[1])
        buffer_put_text(text, "    AllocSites:\n");
    for (uint32_t i = starts[0]; i < starts[1]; i++) {
        const struct allocation_site *site = &profile->allocations.items[sites->allocations.sites[i]];
        put_stack(text, writer, "Callstack", site->stack);
        buffer_put_text(text, writer->schema ? "        MemInfoBlock:\n" : "        MemInfoBlock:    {}\n");
        FOR_EACH_FIELD (id, writer->schema)
            put_number_line(text, "          ", block_fields[id].name, block_get(&site->block, id));
    }
    starts = &sites->calls.starts[function];
    if (starts[0] < starts[1])
        buffer_put_text(text, "    CallSites:\n");
    for (uint32_t i = starts[0]; i < starts[1]; i++) {
        const struct call_site *site = &profile->calls.items[sites->calls.sites[i]];
        put_stack(text, writer, "Frames", site->stack);
        put_flow_list(text, "        ", "CalleeGuids", site->callees.items, site->callees.count, put_guid);
    }
}

void heap_yaml_put_start(const struct heap_profile *profile, struct buffer *text)
{
    struct heap_summary summary = heap_profile_summary(profile);
    buffer_format(text,
                  "---\n" YAML_SUMMARY_HEADING "\n"
                  "#   Total contexts: %" PRIu64 "\n"
                  "#   Total cold contexts: %" PRIu64 "\n"
                  "#   Total hot contexts: %" PRIu64 "\n"
                  "#   Maximum cold context total size: %" PRIu64 "\n"
                  "#   Maximum warm context total size: %" PRIu64 "\n"
                  "#   Maximum hot context total size: %" PRIu64 "\n",
                  summary.contexts, summary.cold_contexts, summary.hot_contexts, summary.largest_total_size[HEAT_COLD],
                  summary.largest_total_size[HEAT_WARM], summary.largest_total_size[HEAT_HOT]);
    const struct data_accesses *data = &profile->data;
    if (data_accesses_exist(data))
        buffer_format(text,
                      "#   Num hot symbols and string literals: %zu\n"
                      "#   Num known cold symbols: %zu\n"
                      "#   Num known cold string literals: %zu\n",
                      data->records.count, data->cold_symbols.count, data->cold_hashes.count);
    buffer_put_text(text, profile->functions.count ? "---\nHeapProfileRecords:\n" : "---\n");
}

struct sampled_data {
    struct data_subject subject;
    const struct data_record *record;
};

static bool is_hotter(const struct sampled_data *left, const struct sampled_data *right)
{
    return left->record->access_count > right->record->access_count;
}

static bool name_precedes(const struct name *const *left, const struct name *const *right)
{
    return name_compare(*left, *right) < 0;
}

DEFINE_SORT(sort_sampled, struct sampled_data, is_hotter)
DEFINE_SORT(sort_names, const struct name *, name_precedes)

static void put_sampled_record(struct buffer *text, struct data_subject subject, const struct data_record *record)
{
    if (subject.symbol)
        put_name_line(text, "    - ", "Symbol", subject.symbol);
    else
        put_number_line(text, "    - ", "Hash", subject.hash);
    put_number_line(text, "      ", "AccessCount", record->access_count);
    if (record->locations.count)
        buffer_put_text(text, "      Locations:\n");
    for (size_t i = 0; i < record->locations.count; i++) {
        put_name_line(text, "        - ", "FileName", record->locations.items[i].file);
        put_number_line(text, "          ", "Line", record->locations.items[i].line);
    }
}

static void put_sampled_records(struct buffer *text, const struct data_accesses *data)
{
    struct sampled_data *sampled = allocate(struct sampled_data, data->records.count);
    for (size_t i = 0; i < data->records.count; i++)
        sampled[i] = (struct sampled_data){data->records.entries[i].key, &data->records.entries[i].value};
    sort_sampled(sampled, data->records.count);
    if (data->records.count)
        buffer_put_text(text, "  SampledRecords:\n");
    for (size_t i = 0; i < data->records.count; i++)
        put_sampled_record(text, sampled[i].subject, sampled[i].record);
    free(sampled);
}

static void put_cold_symbols(struct buffer *text, const struct data_accesses *data)
{
    const struct name **symbols = allocate(const struct name *, data->cold_symbols.count);
    for (size_t i = 0; i < data->cold_symbols.count; i++)
        symbols[i] = data->cold_symbols.entries[i].key;
    sort_names(symbols, data->cold_symbols.count);
    if (data->cold_symbols.count)
        buffer_put_text(text, "  KnownColdSymbols:\n");
    for (size_t i = 0; i < data->cold_symbols.count; i++) {
        buffer_put_text(text, "    - ");
        yaml_put_quoted(text, symbols[i]);
        buffer_put_u8(text, '\n');
    }
    free((void *)symbols);
}

static void put_cold_hashes(struct buffer *text, const struct data_accesses *data)
{
    uint64_t *hashes = allocate(uint64_t, data->cold_hashes.count);
    for (size_t i = 0; i < data->cold_hashes.count; i++)
        hashes[i] = data->cold_hashes.entries[i].key;
    sort_numbers(hashes, data->cold_hashes.count);
    put_flow_list(text, "  ", "KnownColdStrHashes", hashes, data->cold_hashes.count, buffer_put_decimal);
    free(hashes);
}

void heap_yaml_put_end(const struct heap_profile *profile, struct buffer *text)
{
    if (data_accesses_exist(&profile->data)) {
        buffer_put_text(text, "DataAccessProfiles:\n");
        put_sampled_records(text, &profile->data);
        put_cold_symbols(text, &profile->data);
        put_cold_hashes(text, &profile->data);
    }
    buffer_put_text(text, "...\n");
}

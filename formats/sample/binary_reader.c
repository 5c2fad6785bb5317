// The offset table tells where records start, so threads can read a section of records in runs. Compilers load
// through that table, which is why one that disagrees with the records counts as damage.
#include "formats/sample/binary_reader.h"

#include <inttypes.h>

#include "formats/sample/table_reader.h"

enum { RUN_SIZE = 128 << 10, LEAST_OFFSET_ENTRY_SIZE = 2 };

// What an offset table says of the section of records that follows it.
struct record_places {
    bool are_known;
    VECTOR(uint64_t) offsets;
    uint64_t fingerprint; // Of the keys and offsets, in any order.
};

struct keyed_record {
    uint64_t key;
    struct record *record;
};

struct record_run {
    struct cursor cursor;
    const char *problem;
    VECTOR(struct keyed_record) records;
    uint64_t fingerprint;
};

static uint64_t place_fingerprint(uint64_t key, uint64_t offset)
{
    return mix_bits(mix_bits(key) + offset);
}

static void take_offsets(struct cursor *cursor, struct record_places *places)
{
    size_t count = cursor_check_count(cursor, cursor_uleb(cursor), LEAST_OFFSET_ENTRY_SIZE);
    places->are_known = count > 0;
    places->offsets.count = places->fingerprint = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = cursor_uleb(cursor);
        vector_push(&places->offsets, cursor_uleb(cursor));
        places->fingerprint += place_fingerprint(key, vector_last(&places->offsets));
    }
}

// A run for each RUN_SIZE bytes, from the first record that starts in them; some are empty.
static struct record_run *plan_runs(struct cursor section, const struct record_places *places, size_t count)
{
    uint64_t *starts = allocate(uint64_t, count + 1);
    for (size_t i = 0; i <= count; i++)
        starts[i] = i ? section.left : 0;
    for (size_t i = 0; places->are_known && i < places->offsets.count; i++) {
        uint64_t offset = places->offsets.items[i];
        if (offset < section.left)
            starts[offset / RUN_SIZE] = MIN(starts[offset / RUN_SIZE], offset);
    }
    struct record_run *runs = allocate_zeroed(struct record_run, count);
    for (size_t i = count; i-- > 0;) {
        starts[i] = MIN(starts[i], starts[i + 1]);
        runs[i].cursor = (struct cursor){.at = section.at + starts[i], .left = starts[i + 1] - starts[i]};
    }
    free(starts);
    return runs;
}

static struct record_run take_run(const struct table_reader *reader, struct record_reader *input, struct cursor bytes)
{
    struct record_run run = {0};
    input->cursor = bytes;
    input->problem = NULL;
    while (input->cursor.left) {
        uint64_t offset = (uint64_t)(input->cursor.at - reader->input.cursor.at);
        struct record *record = record_create(input->sum.arena, NULL);
        uint64_t key = record_reader_key(input, record);
        record->name = table_key_name(reader, input, key);
        if (input->cursor.overrun)
            break;
        if (input->block_list)
            buffer_format(input->block_list, "Function: %s\n", record->name->text);
        record_reader_take(input, record);
        vector_push(&run.records, (struct keyed_record){key, record});
        run.fingerprint += place_fingerprint(key, offset);
    }
    run.cursor = input->cursor;
    run.problem = input->problem;
    return run;
}

static void take_runs(struct table_reader *reader, struct record_run *runs, size_t count)
{
    struct record_reader *common = &reader->input;
    int threads = reader->reading->threads;
    bool is_parallel = threads > 1 && count > 1 && !common->block_list; // Blocks are listed in the file's order.
#pragma omp parallel num_threads(threads) if (is_parallel)
    {
        struct arena arena = {0};
        struct record_reader input = {.syntax = common->syntax,
                                      .names = common->names,
                                      .name_count = common->name_count,
                                      .sum = {.arena = &arena, .weight = 1, .absorb = true},
                                      .block_list = common->block_list};
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < count; i++)
            runs[i] = take_run(reader, &input, runs[i].cursor);
#pragma omp critical(record_runs)
        {
            arena_adopt(&reader->profile->arena, &arena);
            record_sum_add_findings(&common->sum, &input.sum);
            reader->profile->traits.has_opaque_blocks |= input.found_opaque_blocks;
        }
        record_reader_free(&input);
    }
}

// Returns how many there were.
static size_t take_records(struct table_reader *reader, const struct record_places *places)
{
    struct record_reader *input = &reader->input;
    size_t run_count = places->are_known ? input->cursor.left / RUN_SIZE + 1 : 1;
    struct record_run *runs = plan_runs(input->cursor, places, run_count);
    take_runs(reader, runs, run_count);
    cursor_skip(&input->cursor, input->cursor.left);
    size_t count = 0;
    uint64_t fingerprint = 0;
    for (struct record_run *run = runs; run < runs + run_count; run++) {
        if (run->cursor.overrun && !input->cursor.overrun) {
            input->cursor = run->cursor;
            input->problem = run->problem;
        }
        for (size_t i = 0; i < run->records.count && !input->cursor.overrun; i++) {
            struct keyed_record entry = run->records.items[i];
            if (reader->profile->traits.has_contexts)
                record_add(&input->sum, reader->contexts.items[entry.key], entry.record);
            else
                profile_add_record(&input->sum, reader->profile, entry.record);
        }
        count += run->records.count;
        fingerprint += run->fingerprint;
        vector_free(&run->records);
    }
    free(runs);
    if (places->are_known && fingerprint != places->fingerprint)
        record_reader_reject(input, "the records are not where the offset table says");
    return count;
}

static struct table_reader start_reading(struct profile *profile, struct profile_reading *reading,
                                         const struct record_sum *sum)
{
    return (struct table_reader){.profile = profile, .reading = reading, .input.sum = *sum};
}

bool raw_binary_read(struct bytes file, struct profile *profile, struct profile_reading *reading,
                     struct record_sum *sum, struct error *error)
{
    struct table_reader reader = start_reading(profile, reading, sum);
    struct record_reader *input = &reader.input;
    input->cursor = cursor_over(file);
    cursor_uleb(&input->cursor); // The magic number.
    uint64_t version = cursor_uleb(&input->cursor);
    if (!input->cursor.overrun && version != VERSION_DEFAULT)
        return fail(error, "raw binary version %" PRIu64 " is not supported, only %d", version, VERSION_DEFAULT);
    table_take_summary(&reader);
    table_take_names(&reader, 0);
    if (take_records(&reader, &(struct record_places){0}) < reading->summary.function_number)
        record_reader_reject(input, "the file is cut short: it has fewer functions than its summary says");
    *sum = input->sum;
    table_reader_free(&reader);
    return !input->cursor.overrun ||
           fail(error, "offset %td: %s", input->cursor.at - file.data, record_reader_problem(input));
}

static void apply_summary_flags(struct table_reader *reader, uint64_t flags)
{
    struct profile_traits *traits = &reader->profile->traits;
    if (reader->profile->functions.count)
        record_reader_reject(&reader->input, "the summary must come before the records");
    traits->is_partial = flags & FLAG_SUMMARY_PARTIAL;
    traits->has_contexts = flags & FLAG_SUMMARY_CONTEXTS;
    traits->has_flow_sensitive_discriminators = flags & FLAG_SUMMARY_FLOW_SENSITIVE;
    traits->is_preinlined = flags & FLAG_SUMMARY_PREINLINED;
    traits->has_vtables = reader->input.syntax.has_vtables = flags & FLAG_SUMMARY_VTABLES;
}

struct extbinary_reader {
    struct table_reader tables;
    struct bytes file;
    uint64_t version;
    struct buffer storage;
    struct record_places places[2]; // For plain records, and for typed ones.
};

static void take_record_section(struct extbinary_reader *reader, bool is_typed)
{
    struct table_reader *tables = &reader->tables;
    enum record_layout typed = reader->version == VERSION_COMPOSITE ? LAYOUT_COMPOSITE : LAYOUT_TYPIFIED;
    tables->input.syntax.layout = is_typed ? typed : LAYOUT_PLAIN;
    tables->input.block_list = is_typed ? tables->reading->block_list : NULL;
    tables->profile->traits.was_typified |= tables->input.syntax.layout == LAYOUT_TYPIFIED;
    take_records(tables, &reader->places[is_typed]);
    reader->places[is_typed].are_known = false;
}

static void take_contents(struct extbinary_reader *reader, const struct section *section)
{
    struct table_reader *tables = &reader->tables;
    switch (section->type) {
    case SECTION_SUMMARY:
        apply_summary_flags(tables, section->flags);
        table_take_summary(tables);
        break;
    case SECTION_NAMES:
        table_take_names(tables, section->flags);
        break;
    case SECTION_CONTEXTS:
        table_take_contexts(tables);
        break;
    case SECTION_SYMBOLS:
        table_take_symbols(tables);
        break;
    case SECTION_METADATA:
        table_take_metadata(tables, section->flags);
        break;
    case SECTION_OFFSETS:
    case SECTION_TYPED_OFFSETS:
        take_offsets(&tables->input.cursor, &reader->places[section->type == SECTION_TYPED_OFFSETS]);
        break;
    default:
        take_record_section(reader, section->type == SECTION_TYPED_RECORDS);
    }
    if (tables->input.cursor.left)
        record_reader_reject(&tables->input, "the section is longer than its contents");
}

static bool take_section(struct extbinary_reader *reader, const struct section *section, struct error *error)
{
    const char *name = section_name(section->type);
    if (!name) {
        if (section->size)
            warnings_add(reader->tables.reading->warnings,
                         "section %" PRIu64 ", of %" PRIu64 " bytes, is of an unknown type and is left out",
                         section->type, section->size);
        return true;
    }
    struct bytes contents = {0};
    if (!section_check_flags(section, error) ||
        (section->size && !section_contents(reader->file, section, &reader->storage, &contents, error)))
        return fail_in(error, "offset %" PRIu64 ", in %s", section->offset, name);
    if (!contents.size)
        return true;
    struct record_reader *input = &reader->tables.input;
    input->cursor = cursor_over(contents);
    take_contents(reader, section);
    if (!input->cursor.overrun)
        return true;
    uint64_t into = (uint64_t)(input->cursor.at - contents.data);
    if (section->flags & FLAG_COMPRESSED)
        return fail(error, "offset %" PRIu64 ", in %s, at byte %" PRIu64 " after decompression: %s", section->offset,
                    name, into, record_reader_problem(input));
    return fail(error, "offset %" PRIu64 ", in %s: %s", section->offset + into, name, record_reader_problem(input));
}

bool extbinary_read(struct bytes file, struct profile *profile, struct profile_reading *reading, struct record_sum *sum,
                    struct error *error)
{
    struct section_table table = {0};
    bool is_sound = section_table_read(file, &table, error);
    struct extbinary_reader reader = {
        .tables = start_reading(profile, reading, sum), .file = file, .version = table.version};
    for (size_t i = 0; is_sound && i < table.sections.count; i++)
        is_sound = take_section(&reader, &table.sections.items[i], error);
    *sum = reader.tables.input.sum;
    for (size_t i = 0; i < COUNT_OF(reader.places); i++)
        vector_free(&reader.places[i].offsets);
    buffer_free(&reader.storage);
    table_reader_free(&reader.tables);
    section_table_free(&table);
    return is_sound;
}

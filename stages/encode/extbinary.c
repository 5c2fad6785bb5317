// Joins the shards of an ExtBinary file: the section table can be written only once every size is known.
#include "formats/sample/sections.h"
#include "stages/encode/binary_parts.h"

enum part { SUMMARY, NAMES, CONTEXTS, RECORDS, OFFSETS, FLAT_RECORDS, FLAT_OFFSETS, SYMBOLS, METADATA, PART_COUNT };

enum { PLAIN_SECTIONS = 7, SPLIT_SECTIONS = 8 };

struct arrangement {
    size_t count;
    enum part table_order[SPLIT_SECTIONS], file_order[SPLIT_SECTIONS];
};

static const struct arrangement plain_arrangement = {
    PLAIN_SECTIONS,
    {SUMMARY, NAMES, CONTEXTS, OFFSETS, RECORDS, SYMBOLS, METADATA},
    {SUMMARY, NAMES, CONTEXTS, RECORDS, SYMBOLS, OFFSETS, METADATA},
};

static const struct arrangement split_arrangement = {
    SPLIT_SECTIONS,
    {SUMMARY, NAMES, OFFSETS, RECORDS, FLAT_OFFSETS, FLAT_RECORDS, SYMBOLS, METADATA},
    {SUMMARY, NAMES, RECORDS, OFFSETS, FLAT_RECORDS, FLAT_OFFSETS, SYMBOLS, METADATA},
};

static void describe_parts(const struct encoder *encoder, struct section *sections)
{
    const struct encoding *encoding = encoder->encoding;
    const struct profile_traits *traits = &encoder->listing->profile->traits;
    bool is_typed = encoding->syntax.layout != LAYOUT_PLAIN;
    uint64_t records = is_typed ? SECTION_TYPED_RECORDS : SECTION_RECORDS;
    uint64_t offsets = is_typed ? SECTION_TYPED_OFFSETS : SECTION_OFFSETS;
    uint64_t summary_flags = (encoding->is_partial ? FLAG_SUMMARY_PARTIAL : 0) |
                             (traits->has_contexts ? FLAG_SUMMARY_CONTEXTS : 0) |
                             (traits->has_flow_sensitive_discriminators ? FLAG_SUMMARY_FLOW_SENSITIVE : 0) |
                             (traits->is_preinlined ? FLAG_SUMMARY_PREINLINED : 0) |
                             (encoding->syntax.has_vtables ? FLAG_SUMMARY_VTABLES : 0);
    uint64_t name_flags = FLAG_NAMES_HASHED | FLAG_NAMES_FIXED_LENGTH;
    if (!encoding->hash_names)
        name_flags = name_table_has_unique_suffix(&encoder->table) ? FLAG_NAMES_UNIQUE_SUFFIX : 0;

    sections[SUMMARY] = (struct section){.type = SECTION_SUMMARY, .flags = summary_flags};
    sections[NAMES] = (struct section){.type = SECTION_NAMES, .flags = name_flags};
    sections[CONTEXTS] = (struct section){.type = SECTION_CONTEXTS};
    sections[RECORDS] = (struct section){.type = records};
    sections[OFFSETS] = (struct section){.type = offsets, .flags = traits->has_contexts ? FLAG_OFFSETS_ORDERED : 0};
    sections[FLAT_RECORDS] = (struct section){.type = records, .flags = FLAG_FLAT};
    sections[FLAT_OFFSETS] = (struct section){.type = offsets, .flags = FLAG_FLAT};
    sections[SYMBOLS] = (struct section){.type = SECTION_SYMBOLS};
    sections[METADATA] = (struct section){.type = SECTION_METADATA, .flags = metadata_flags(traits)};
    for (size_t i = 0; encoding->compress && i < PART_COUNT; i++)
        sections[i].flags |= FLAG_COMPRESSED;
}

static void encode_parts(const struct encoder *encoder, pieces *parts)
{
    const struct profile *profile = encoder->listing->profile;
    bool split = encoder->encoding->split;
    encode_summary(encoder, pieces_add(&parts[SUMMARY]));
    table_put_names(pieces_add(&parts[NAMES]), &encoder->table, encoder->encoding->hash_names);
    table_put_symbols(pieces_add(&parts[SYMBOLS]), profile, encoder->threads);
    encode_records(encoder, split ? SELECT_NESTED : SELECT_ALL, &parts[RECORDS], &parts[OFFSETS],
                   metadata_flags(&profile->traits) ? &parts[METADATA] : NULL);
    if (split)
        encode_records(encoder, SELECT_FLAT, &parts[FLAT_RECORDS], &parts[FLAT_OFFSETS], NULL);
    else
        encode_contexts(encoder, &parts[CONTEXTS]);
}

static void compress_part(pieces *part)
{
    struct buffer plain = {0};
    pieces_drain(part, &(struct sink){.memory = &plain});
    if (plain.count)
        section_put_compressed(pieces_add(part), buffer_bytes(&plain));
    buffer_free(&plain);
}

void encode_extbinary(const struct encoder *encoder, struct sink *sink)
{
    const struct encoding *encoding = encoder->encoding;
    const struct arrangement *arrangement = encoding->split ? &split_arrangement : &plain_arrangement;
    struct section sections[PART_COUNT];
    pieces parts[PART_COUNT] = {0};
    describe_parts(encoder, sections);
    encode_parts(encoder, parts);
    if (encoding->compress) {
#pragma omp parallel for schedule(dynamic) num_threads(encoder->threads)
        for (size_t i = 0; i < PART_COUNT; i++)
            compress_part(&parts[i]);
    }

    uint64_t offset = section_header_size(arrangement->count);
    for (size_t i = 0; i < arrangement->count; i++) {
        enum part part = arrangement->file_order[i];
        sections[part].offset = offset;
        sections[part].size = pieces_size(&parts[part]);
        offset += sections[part].size;
    }
    struct section table[SPLIT_SECTIONS];
    for (size_t i = 0; i < arrangement->count; i++)
        table[i] = sections[arrangement->table_order[i]];
    struct buffer header = {0};
    section_header_put(&header, encoding->syntax.layout == LAYOUT_COMPOSITE ? VERSION_COMPOSITE : VERSION_DEFAULT,
                       table, arrangement->count);
    sink_put(sink, buffer_bytes(&header));
    buffer_free(&header);
    for (size_t i = 0; i < arrangement->count; i++)
        pieces_drain(&parts[arrangement->file_order[i]], sink);
}

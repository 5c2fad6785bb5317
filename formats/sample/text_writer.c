#include "formats/sample/text_writer.h"

void text_put_caller(struct buffer *out, const struct name *name, struct location call_site)
{
    text_put_name(out, name);
    buffer_put_u8(out, ':');
    vector_reserve(out, LOCATION_LONGEST);
    out->count = (size_t)(write_location(out->items + out->count, call_site) - out->items);
    buffer_put_text(out, " @ ");
}

static void put_caller(struct buffer *out, const struct name *name, struct location call_site, const void *unused)
{
    (void)unused;
    text_put_caller(out, name, call_site);
}

struct text_writer text_writer_create(const struct listing *listing)
{
    return (struct text_writer){.traits = &listing->profile->traits,
                                .callers = {.listing = listing, .put_frame = put_caller}};
}

void text_writer_free(struct text_writer *writer)
{
    caller_speller_free(&writer->callers);
    vector_free(&writer->targets);
}

void text_put_context(struct text_writer *writer, const struct listed_node *node, struct buffer *out)
{
    caller_speller_put(&writer->callers, node, out);
    text_put_name(out, node->name);
}

void text_put_named_counts(struct buffer *out, const struct named_count *counts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_put_u8(out, ' ');
        text_put_name(out, counts[i].name);
        buffer_put_u8(out, ':');
        buffer_put_decimal(out, counts[i].count);
    }
}

static void put_vtables(struct buffer *out, size_t depth, named_count_list vtables)
{
    if (!vtables.count)
        return;
    text_start_line(out, depth, vtables.items[0].location);
    buffer_put_text(out, "vtables");
    text_put_named_counts(out, vtables.items, vtables.count);
    buffer_put_text(out, " \n");
}

// Vtables follow their line, or else the inlinees in their place. Those with neither come last.
static void put_remaining_vtables(const struct record *record, size_t depth, struct buffer *out)
{
    const named_count_list *vtables = record_vtables(record);
    size_t inlinee = 0;
    for (size_t next = 0; next < vtables->count;) {
        struct location location = vtables->items[next].location;
        named_count_list here = named_counts_at(vtables, location, &next);
        bool is_placed = record_find_line(record, location) != NULL;
        for (; inlinee < record->inlinees.count &&
               location_order(record->inlinees.items[inlinee].location) <= location_order(location);
             inlinee++)
            is_placed |= location_order(record->inlinees.items[inlinee].location) == location_order(location);
        if (!is_placed)
            put_vtables(out, depth, here);
    }
}

static inline void put_metadata(struct buffer *out, size_t depth, const char *key, uint64_t value)
{
    buffer_put_repeated(out, ' ', depth);
    buffer_put_text(out, key);
    buffer_put_decimal(out, value);
    buffer_put_u8(out, '\n');
}

static void put_lines(struct text_writer *writer, const struct record *record, size_t depth, struct buffer *out)
{
    size_t next_target = 0;
    size_t next_vtable = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        const struct line_count *line = &record->lines.items[i];
        text_start_line(out, depth, line->location);
        buffer_put_decimal(out, line->count);
        named_count_list targets = record_hottest_targets(record, line->location, &next_target, &writer->targets);
        if (targets.count)
            text_put_named_counts(out, targets.items, targets.count);
        buffer_put_u8(out, '\n');
        if (record->extras)
            put_vtables(out, depth, named_counts_at(&record->extras->vtables, line->location, &next_vtable));
    }
}

static void put_body(struct text_writer *writer, const struct record *record, size_t depth, struct buffer *out)
{
    record_prefetch_parts(record);
    put_lines(writer, record, depth, out);
    size_t next_vtable = 0;
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct callee *inlinee = &record->inlinees.items[i];
        text_start_line(out, depth, inlinee->location);
        if (writer->traits->has_contexts)
            buffer_put_u8(out, '[');
        text_put_name(out, inlinee->name);
        buffer_put_text(out, writer->traits->has_contexts ? "]:" : ":");
        buffer_put_decimal(out, inlinee->record->total);
        buffer_put_u8(out, '\n');
        put_body(writer, inlinee->record, depth + 1, out);
        if (record->extras && callee_ends_place(&record->inlinees, i) && !record_find_line(record, inlinee->location))
            put_vtables(out, depth, named_counts_at(&record->extras->vtables, inlinee->location, &next_vtable));
    }
    if (record->extras)
        put_remaining_vtables(record, depth, out);
    if (writer->traits->has_probes)
        put_metadata(out, depth, "!CFGChecksum: ", record->checksum);
    if (record->attributes)
        put_metadata(out, depth, "!Attributes: ", record->attributes);
}

void text_put_profile_record(struct text_writer *writer, size_t position, struct buffer *out)
{
    const struct listed_node *node = listing_hottest(writer->callers.listing, position);
    if (writer->traits->has_contexts)
        buffer_put_u8(out, '[');
    text_put_context(writer, node, out);
    buffer_put_text(out, writer->traits->has_contexts ? "]:" : ":");
    buffer_put_decimal(out, node->record->total);
    buffer_put_u8(out, ':');
    buffer_put_decimal(out, node->record->head);
    buffer_put_u8(out, '\n');
    put_body(writer, node->record, 1, out);
}

void text_put_split_record(struct text_writer *writer, size_t position, struct buffer *out)
{
    text_put_profile_record(writer, position, out);
    if (!listing_hottest(writer->callers.listing, position)->record->inlinees.count)
        buffer_put_text(out, " !Flat\n");
}

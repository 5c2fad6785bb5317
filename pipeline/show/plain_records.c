#include "pipeline/show/plain_records.h"

enum { INDENT = 2 };

// Inlined, so that the length of the text is a constant.
static inline __attribute__((always_inline)) void put_indented(struct buffer *out, size_t indent, const char *text)
{
    buffer_put_repeated(out, ' ', indent);
    buffer_put_text(out, text);
}

static void put_vtables(const struct record *record, struct location location, size_t *next, size_t indent,
                        struct buffer *out)
{
    named_count_list vtables = named_counts_at(&record->extras->vtables, location, next);
    if (!vtables.count)
        return;
    text_start_line(out, indent, location);
    buffer_put_text(out, "vtables:");
    text_put_named_counts(out, vtables.items, vtables.count);
    buffer_put_text(out, " \n");
}

static void put_plain_lines(struct text_writer *writer, const struct record *record, size_t indent, struct buffer *out)
{
    put_indented(out, indent, "Samples collected in the function's body {\n");
    size_t next_target = 0;
    size_t next_vtable = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        const struct line_count *line = &record->lines.items[i];
        text_start_line(out, indent + INDENT, line->location);
        buffer_put_decimal(out, line->count);
        named_count_list targets = record_hottest_targets(record, line->location, &next_target, &writer->targets);
        if (targets.count) {
            buffer_put_text(out, ", calls:");
            text_put_named_counts(out, targets.items, targets.count);
        }
        buffer_put_u8(out, '\n');
        if (record->extras)
            put_vtables(record, line->location, &next_vtable, indent + INDENT, out);
    }
    put_indented(out, indent, "}\n");
}

static void put_plain_inlinees(struct text_writer *writer, const struct record *record, size_t indent,
                               struct buffer *out)
{
    put_indented(out, indent, "Samples collected in inlined callsites {\n");
    size_t next_vtable = 0;
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct callee *inlinee = &record->inlinees.items[i];
        text_start_line(out, indent + INDENT, inlinee->location);
        buffer_put_text(out, "inlined callee: ");
        text_put_name(out, inlinee->name);
        show_body(writer, inlinee->record, indent + INDENT + INDENT, out);
        if (record->extras && callee_ends_place(&record->inlinees, i))
            put_vtables(record, inlinee->location, &next_vtable, indent + INDENT, out);
    }
    put_indented(out, indent, "}\n");
}

void show_body(struct text_writer *writer, const struct record *record, size_t indent, struct buffer *out)
{
    record_prefetch_parts(record);
    buffer_put_text(out, ": ");
    if (record->checksum) {
        buffer_put_text(out, "CFG checksum ");
        buffer_put_decimal(out, record->checksum);
        buffer_put_u8(out, '\n');
    }
    buffer_put_decimal(out, record->total);
    buffer_put_text(out, ", ");
    buffer_put_decimal(out, record->head);
    buffer_put_text(out, ", ");
    buffer_put_decimal(out, record->lines.count);
    buffer_put_text(out, " sampled lines\n");
    if (record->lines.count)
        put_plain_lines(writer, record, indent, out);
    else
        put_indented(out, indent, "No samples collected in the function's body\n");
    if (record->inlinees.count)
        put_plain_inlinees(writer, record, indent, out);
    else
        put_indented(out, indent, "No inlined callsites in this function\n");
}

void show_plain_record(struct text_writer *writer, size_t position, struct buffer *out)
{
    const struct listed_node *node = listing_hottest(writer->callers.listing, position);
    buffer_put_text(out, "Function: ");
    text_put_context(writer, node, out);
    show_body(writer, node->record, 0, out);
}

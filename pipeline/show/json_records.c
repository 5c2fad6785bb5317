// JSON is written as it goes: a tree of a large profile would take many times the profile's memory.
#include "pipeline/show/json_records.h"

#include "pipeline/cli/json.h"

enum { INDENT = 2 };

// So that the lengths of the texts are constants.
#define INLINED static inline __attribute__((always_inline))

struct json_stream {
    struct buffer *out;
    size_t indent;
    bool is_first; // Nothing is in the innermost array or object yet.
};

INLINED void json_next(struct json_stream *json, const char *start)
{
    if (!json->is_first)
        buffer_put_u8(json->out, ',');
    json->is_first = false;
    buffer_put_u8(json->out, '\n');
    buffer_put_repeated(json->out, ' ', json->indent);
    buffer_put_text(json->out, start);
}

INLINED void json_open(struct json_stream *json, const char *start)
{
    json_next(json, start);
    json->indent += INDENT;
    json->is_first = true;
}

INLINED void json_close(struct json_stream *json, const char *bracket)
{
    json->indent -= INDENT;
    json->is_first = true;
    json_next(json, bracket);
}

INLINED void json_number_member(struct json_stream *json, const char *key, uint64_t number)
{
    json_next(json, key);
    buffer_put_decimal(json->out, number);
}

// Without an early exit, so that it can be vectorized.
static bool needs_escapes(struct bytes text)
{
    uint8_t found = 0;
    for (size_t i = 0; i < text.size; i++)
        found |= (text.data[i] < ' ') | (text.data[i] > '~') | (text.data[i] == '"') | (text.data[i] == '\\');
    return found;
}

static void json_name(struct json_stream *json, const struct name *name)
{
    if (!needs_escapes(name_bytes(name))) {
        buffer_put_u8(json->out, '"');
        text_put_name(json->out, name);
        buffer_put_u8(json->out, '"');
        return;
    }
    json_t *text = json_text(name->text);
    json_append_to(json->out, text, JSON_ENCODE_ANY);
    json_decref(text);
}

INLINED void json_name_member(struct json_stream *json, const char *key, const struct name *name)
{
    json_next(json, key);
    json_name(json, name);
}

static void json_open_place(struct json_stream *json, struct location location)
{
    json_open(json, "{");
    json_number_member(json, "\"line\": ", location.line);
    if (location.discriminator)
        json_number_member(json, "\"discriminator\": ", location.discriminator);
}

static void json_lines(struct json_stream *json, const struct record *record, named_counts *room)
{
    json_open(json, "\"body\": [");
    size_t next_target = 0;
    for (size_t i = 0; i < record->lines.count; i++) {
        json_open_place(json, record->lines.items[i].location);
        json_number_member(json, "\"samples\": ", record->lines.items[i].count);
        named_count_list targets = record_hottest_targets(record, record->lines.items[i].location, &next_target, room);
        if (targets.count) {
            json_open(json, "\"calls\": [");
            for (size_t j = 0; j < targets.count; j++) {
                json_open(json, "{");
                json_name_member(json, "\"function\": ", targets.items[j].name);
                json_number_member(json, "\"samples\": ", targets.items[j].count);
                json_close(json, "}");
            }
            json_close(json, "]");
        }
        json_close(json, "}");
    }
    json_close(json, "]");
}

static void json_record(struct json_stream *json, const struct record *record, bool has_head, named_counts *room)
{
    record_prefetch_parts(record);
    json_open(json, "{");
    json_name_member(json, "\"name\": ", record->name);
    json_number_member(json, "\"total\": ", record->total);
    if (has_head)
        json_number_member(json, "\"head\": ", record->head);
    if (record->lines.count)
        json_lines(json, record, room);
    if (record->inlinees.count) {
        json_open(json, "\"callsites\": [");
        for (size_t i = 0; i < record->inlinees.count; i++) {
            json_open_place(json, record->inlinees.items[i].location);
            json_open(json, "\"samples\": [");
            json_record(json, record->inlinees.items[i].record, false, room);
            json_close(json, "]");
            json_close(json, "}");
        }
        json_close(json, "]");
    }
    json_close(json, "}");
}

void show_json_record(struct text_writer *writer, size_t position, struct buffer *out)
{
    struct json_stream json = {.out = out, .indent = INDENT, .is_first = position == 0};
    json_record(&json, listing_hottest(writer->callers.listing, position)->record, true, &writer->targets);
}

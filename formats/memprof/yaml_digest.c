#include "formats/memprof/yaml_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text_lines.h"

// With its end.
static struct bytes take_line(struct cursor *rest)
{
    const uint8_t *end = memchr(rest->at, '\n', rest->left);
    return cursor_bytes(rest, end ? (size_t)(end - rest->at) + 1 : rest->left);
}

static size_t indent_of(struct bytes line)
{
    struct cursor rest = cursor_over(line);
    while (cursor_take_text(&rest, "    "))
        ;
    while (cursor_take_text(&rest, " "))
        ;
    return line.size - rest.left;
}

// The position in `digest->lines` of a list item that is a frame, or MAP_ABSENT.
static uint32_t find_frame(struct yaml_digest *digest, struct cursor item, frame_parser *parse)
{
    if (!cursor_take_text(&item, "- ") || !item.left || *item.at != '{')
        return MAP_ABSENT;
    struct bytes text = {item.at, item.left};
    uint64_t hash = XXH3_64bits(text.data, text.size);
    uint32_t position = map_insert(&digest->lines, &hash);
    struct frame_line *line = &digest->lines.entries[position].value;
    if (!line->text.size) {
        line->text = text;
        line->is_frame = parse(text, &line->frame);
    }
    return line->is_frame && bytes_equal(line->text, text) ? position : MAP_ABSENT;
}

struct yaml_digest yaml_digest_create(const char *heading, struct bytes text, frame_parser *parse)
{
    struct yaml_digest digest = {0};
    if (heading)
        buffer_format(&digest.text, "%s\n", heading);
    size_t line_count = heading != NULL;
    size_t run_indent = SIZE_MAX;
    for (struct cursor rest = cursor_over(text); rest.left;) {
        struct bytes line = take_line(&rest);
        size_t indent = indent_of(line);
        uint32_t frame = find_frame(&digest, cursor_from(line, indent), parse);
        if (frame == MAP_ABSENT) {
            buffer_put(&digest.text, line.data, line.size);
            line_count++;
            run_indent = SIZE_MAX;
            continue;
        }
        if (indent != run_indent) {
            buffer_put(&digest.text, line.data, indent);
            buffer_put_text(&digest.text, "- *f\n");
            vector_push(&digest.runs, (struct frame_run){.line = line_count++});
            run_indent = indent;
        }
        vector_push(&digest.uses, frame);
        vector_last(&digest.runs).end = digest.uses.count;
    }
    return digest;
}

void yaml_digest_free(struct yaml_digest *digest)
{
    buffer_free(&digest->text);
    map_free(&digest->lines);
    vector_free(&digest->uses);
    vector_free(&digest->runs);
}

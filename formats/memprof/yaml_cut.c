// What can be told of a YAML profile without parsing it.
#include <ctype.h>

#include "base/text_lines.h"
#include "formats/memprof/yaml.h"

static bool starts_with_key(struct cursor line)
{
    while (line.left && (isalpha(*line.at) || *line.at == '"' || *line.at == '\'' || is_line_blank(*line.at)))
        cursor_skip(&line, 1);
    return cursor_take_text(&line, ":") && (!line.left || is_line_blank(*line.at));
}

bool heap_yaml_detect(struct bytes text)
{
    struct text_lines lines = text_lines_over(text);
    struct bytes line;
    while (text_lines_next(&lines, &line)) {
        struct cursor start = cursor_over(line);
        if (*line.data != '#')
            return cursor_take_text(&start, "---") || cursor_take_text(&start, "...") ||
                   cursor_take_text(&start, "%YAML") || *line.data == '{' || starts_with_key(start);
    }
    return false;
}

bool heap_yaml_is_printed(struct bytes text)
{
    struct text_lines lines = text_lines_over(text);
    struct bytes line;
    while (text_lines_next(&lines, &line) && (*line.data == '#' || *line.data == '-')) {
        struct cursor start = cursor_over(line);
        if (cursor_take_text(&start, YAML_SUMMARY_HEADING))
            return true;
    }
    return false;
}

// The offset of the first line after `offset` that seems to start a record, or the size of the text.
static size_t next_record(struct bytes text, const char *start, size_t offset, size_t *indent)
{
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data + offset; (at = memmem(at, (size_t)(end - at), start, strlen(start))); at++) {
        const uint8_t *line = at;
        while (line > text.data + offset && line[-1] == ' ')
            line--;
        *indent = (size_t)(at - line);
        if (line > text.data + offset && line[-1] == '\n')
            return (size_t)(line - text.data);
    }
    return text.size;
}

size_t heap_yaml_cut(struct bytes text, struct yaml_part *parts, size_t most)
{
    size_t indent = 0;
    const char *record_start = "- GUID:";
    size_t first_record = next_record(text, record_start, 0, &indent);
    if (first_record == text.size) { // Libraries write keys in sorted order.
        record_start = "- AllocSites:";
        first_record = next_record(text, record_start, 0, &indent);
    }
    size_t count = 0;
    for (size_t start = 0; start < text.size; count++) {
        size_t wanted = MAX(start + ((text.size - start) / (most - count)), first_record);
        size_t own_indent = 0;
        size_t end = next_record(text, record_start, wanted, &own_indent);
        if (own_indent != indent)
            end = text.size;
        parts[count] =
            (struct yaml_part){.text = {text.data + start, end - start}, .is_first = !start, .indent = indent};
        start = end;
    }
    return count;
}

bool heap_yaml_parts_fit(const struct yaml_part *parts, size_t count)
{
    size_t with_data = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && !parts[i].ends_among_records)
            return false;
        with_data += parts[i].has_data_accesses;
    }
    return count && with_data <= 1;
}

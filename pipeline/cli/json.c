#include "pipeline/cli/json.h"

#include <math.h>

#include "base/numbers.h"
#include "base/output_file.h"

enum { LONGEST_CHARACTER = 4, REAL_DIGITS = 12 };

json_t *json_count(uint64_t count)
{
    return memory_require(json_integer((json_int_t)MIN(count, INT64_MAX)));
}

// Zero if the text does not start with a whole character.
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= LONGEST_CHARACTER && text[length - 1]; length++) {
        json_t *valid = json_stringn(text, length);
        json_decref(valid);
        if (valid)
            return length;
    }
    return 0;
}

json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    if (value)
        return value;
    struct buffer mended = {0};
    for (size_t length = 0; *text; text += MAX(length, 1)) {
        length = character_length(text);
        if (length)
            buffer_put(&mended, text, length);
        else
            buffer_put_text(&mended, "\xef\xbf\xbd");
    }
    value = memory_require(json_string(buffer_text(&mended)));
    buffer_free(&mended);
    return value;
}

json_t *json_warnings(const struct warnings *warnings)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < warnings->lines.count; i++)
        json_array_append_new(lines, json_text(warnings->lines.items[i]));
    return lines;
}

static json_t *json_rate(uint64_t amount, double seconds)
{
    return json_real(seconds > 0 ? round((double)amount / seconds) : 0);
}

json_t *json_stage(struct stage_time stage, uint64_t bytes, uint64_t samples)
{
    return json_pack("{ss sf so so}", "name", stage.name, "seconds", stage.seconds, "bytes_per_second",
                     json_rate(bytes, stage.seconds), "samples_per_second", json_rate(samples, stage.seconds));
}

json_t *json_stages(const struct run *run, uint64_t bytes, uint64_t samples)
{
    json_t *stages = json_array();
    for (size_t i = 0; i < run->stage_times.count; i++)
        json_array_append_new(stages, json_stage(run->stage_times.items[i], bytes, samples));
    return stages;
}

static int append_piece(const char *piece, size_t size, void *text)
{
    buffer_put(text, piece, size);
    return 0;
}

void json_append_to(struct buffer *text, const json_t *value, size_t flags)
{
    if (json_dump_callback(value, append_piece, text, flags | JSON_REAL_PRECISION(REAL_DIGITS)) != 0)
        memory_exhausted();
}

bool json_file_write(const char *path, json_t *value, struct error *error)
{
    struct buffer text = {0};
    json_append_to(&text, value, JSON_INDENT(2));
    json_decref(value);
    buffer_put_u8(&text, '\n');
    bool written = output_file_write(path, &(struct bytes){text.items, text.count}, 1, error);
    buffer_free(&text);
    return written;
}

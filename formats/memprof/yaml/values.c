#include "formats/memprof/yaml/values.h"

#include <inttypes.h>

#include "base/digits.h"

enum { LONGEST_QUOTATION = 60, SAFE_DIGITS = 16, LOWER_CASE_BIT = 'a' - 'A' };

// The arguments for a "%.*s".
#define QUOTED(text) (int)MIN((text).size, LONGEST_QUOTATION), (const char *)(text).data

// `word` is in lower case, and `text` in any.
static inline bool spells(struct bytes text, const char *word)
{
    if (text.size != strlen(word))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if ((text.data[i] | LOWER_CASE_BIT) != word[i])
            return false;
    return true;
}

static bool has_no_break_space(const struct event *event)
{
    return event->is_bare && event->text.size && memmem(event->text.data, event->text.size, "\xc2\xa0", 2);
}

static void fail_to_be(struct yaml_stream *stream, const char *what, const char *expected)
{
    const struct event *next = stream->next;
    if (has_no_break_space(next))
        stream_fail(stream, next->place, "the value of %s has a no-break space", what);
    else if (next->type == YAML_SCALAR_EVENT)
        stream_fail(stream, next->place, "%s must be %s, not '%.*s'", what, expected, QUOTED(next->text));
    else
        stream_fail(stream, next->place, "%s must be %s", what, expected);
}

// A key without a value stands for an empty list or mapping.
static bool take_null(struct yaml_stream *stream)
{
    struct bytes text = stream->next->text;
    bool is_null = !text.size || (text.size == 1 && *text.data == '~') || spells(text, "null");
    return is_null && stream->next->is_bare && stream_take(stream, YAML_SCALAR_EVENT);
}

bool values_first_item(struct yaml_stream *stream)
{
    if (stream_take(stream, YAML_SEQUENCE_START_EVENT))
        return values_next_item(stream);
    if (!take_null(stream))
        fail_to_be(stream, stream->subject, "a list");
    return false;
}

bool values_next_item(struct yaml_stream *stream)
{
    return !stream->failed && !stream_take(stream, YAML_SEQUENCE_END_EVENT);
}

static int end_mapping(struct yaml_stream *stream, const struct yaml_mapping *mapping)
{
    uint32_t missing = mapping->required & ~mapping->seen;
    if (missing)
        stream_fail(stream, mapping->start, "%s lacks the key %s", mapping->what,
                    mapping->keys[__builtin_ctz(missing)]);
    return MAPPING_ENDED;
}

// Notes the key in the next event. False after a failure.
static bool find_key(struct yaml_stream *stream, const struct yaml_mapping *mapping)
{
    struct event *next = stream->next;
    if (next->type != YAML_SCALAR_EVENT) {
        fail_to_be(stream, "a key", "a word");
        return false;
    }
    for (int key = 0; mapping->keys[key]; key++) {
        if (bytes_equal(next->text, (struct bytes){(const uint8_t *)mapping->keys[key], strlen(mapping->keys[key])})) {
            next->keys = mapping->keys;
            next->key = key;
            return true;
        }
    }
    stream_fail(stream, next->place, "unknown key '%.*s' in %s", QUOTED(next->text), mapping->what);
    return false;
}

int values_next_key(struct yaml_stream *stream, struct yaml_mapping *mapping)
{
    if (!mapping->is_open) {
        mapping->is_open = true;
        mapping->start = stream->next->place;
        if (!stream_take(stream, YAML_MAPPING_START_EVENT)) {
            if (!take_null(stream))
                fail_to_be(stream, mapping->what, "a mapping of keys to values");
            return end_mapping(stream, mapping);
        }
    }
    if (stream_take(stream, YAML_MAPPING_END_EVENT))
        return end_mapping(stream, mapping);
    if (stream->next->keys != mapping->keys && !find_key(stream, mapping))
        return MAPPING_ENDED;
    int key = stream->next->key;
    stream->subject = mapping->keys[key];
    if ((mapping->seen >> key) & 1)
        stream_fail(stream, stream->next->place, "%s has the key %s twice", mapping->what, stream->subject);
    mapping->seen |= 1U << key;
    return stream_take(stream, YAML_SCALAR_EVENT) ? key : MAPPING_ENDED;
}

const char *values_peek_string(struct yaml_stream *stream, const char *expected)
{
    // Pasted from a web page, a no-break space would silently become part of a name.
    if (stream->next->type != YAML_SCALAR_EVENT || has_no_break_space(stream->next))
        fail_to_be(stream, stream->subject, expected);
    stream->string.count = 0;
    buffer_put(&stream->string, stream->next->text.data, stream->next->text.size);
    return buffer_text(&stream->string);
}

// LLVM's prefixes, which are also those of YAML 1.1.
static unsigned take_base(struct cursor *digits)
{
    if (digits->left < 2 || digits->at[0] != '0')
        return 10;
    uint8_t letter = digits->at[1] | LOWER_CASE_BIT;
    if (digits->left == 2 || (letter != 'x' && letter != 'b' && letter != 'o'))
        return 8;
    cursor_skip(digits, 2);
    if (letter == 'x')
        return 16;
    return letter == 'b' ? 2 : 8;
}

static bool exceeds_64_bits(struct cursor digits, unsigned base)
{
    __uint128_t number = 0;
    while (digits.left && number <= UINT64_MAX)
        number = (number * base) + digit_value(cursor_u8(&digits));
    return number > UINT64_MAX;
}

uint64_t values_number(struct yaml_stream *stream, uint64_t limit)
{
    struct cursor digits = cursor_over(stream->next->text);
    bool is_number = digits.left;
    bool is_negative = digits.left > 1 && *digits.at == '-';
    cursor_skip(&digits, is_negative);
    unsigned base = take_base(&digits);
    uint64_t number = 0;
    for (size_t i = 0; i < digits.left; i++) {
        unsigned digit = digit_value(digits.at[i]);
        is_number &= digit < base;
        number = (number * base) + digit;
    }
    if (!is_number)
        fail_to_be(stream, stream->subject, "a whole number");
    else if (is_negative || number > limit || (digits.left > SAFE_DIGITS && exceeds_64_bits(digits, base)))
        stream_fail(stream, stream->next->place, "%.*s is out of range for %s, which goes from 0 to %" PRIu64,
                    QUOTED(stream->next->text), stream->subject, limit);
    return stream_take(stream, YAML_SCALAR_EVENT) ? number : 0;
}

bool values_truth(struct yaml_stream *stream)
{
    struct bytes text = stream->next->text;
    bool is_true = spells(text, "true") || spells(text, "yes") || spells(text, "on") || spells(text, "y");
    if (!is_true && !spells(text, "false") && !spells(text, "no") && !spells(text, "off") && !spells(text, "n"))
        fail_to_be(stream, stream->subject, "true or false");
    return stream_take(stream, YAML_SCALAR_EVENT) && is_true;
}

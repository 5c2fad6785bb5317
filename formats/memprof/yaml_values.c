#include "formats/memprof/yaml_values.h"

#include <inttypes.h>
#include <strings.h>

#include "base/numbers.h"

enum { LONGEST_QUOTATION = 60 };

void values_fail(struct yaml_values *values, yaml_mark_t place, const char *format, ...)
{
    if (values->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_format_list(format, arguments);
    va_end(arguments);
    error_set(values->error, "line %zu, column %zu: %s", place.line + 1, place.column + 1, cause);
    free(cause);
    values->failed = true;
    yaml_event_delete(&values->next);
}

static yaml_mark_t place_of_offset(struct bytes text, size_t offset)
{
    yaml_mark_t place = {0};
    for (size_t i = 0; i < MIN(offset, text.size); i++) {
        place.line += text.data[i] == '\n';
        place.column = text.data[i] == '\n' ? 0 : place.column + 1;
    }
    return place;
}

static void advance(struct yaml_values *values)
{
    const yaml_parser_t *parser = &values->parser;
    yaml_event_delete(&values->next);
    if (yaml_parser_parse(&values->parser, &values->next))
        return;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (parser->error == YAML_READER_ERROR)
        values_fail(values, place_of_offset(values->text, parser->problem_offset), "broken YAML: %s", parser->problem);
    else if (parser->context)
        values_fail(values, parser->problem_mark, "broken YAML: %s, %s from line %zu", parser->problem, parser->context,
                    parser->context_mark.line + 1);
    else
        values_fail(values, parser->problem_mark, "broken YAML: %s", parser->problem);
}

void values_init(struct yaml_values *values, struct bytes text, struct error *error)
{
    *values = (struct yaml_values){.text = text, .error = error};
    if (!yaml_parser_initialize(&values->parser))
        memory_exhausted();
    yaml_parser_set_input_string(&values->parser, text.size ? text.data : (const uint8_t *)"", text.size);
    advance(values);
    values_take(values, YAML_STREAM_START_EVENT);
}

void values_deinit(struct yaml_values *values)
{
    yaml_event_delete(&values->next);
    yaml_parser_delete(&values->parser);
}

bool values_take(struct yaml_values *values, yaml_event_type_t type)
{
    if (values->next.type != type)
        return false;
    advance(values);
    return true;
}

static const char *next_text(const struct yaml_values *values)
{
    return (const char *)values->next.data.scalar.value;
}

static bool is_plain(const struct yaml_values *values)
{
    return values->next.type == YAML_SCALAR_EVENT && values->next.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static void fail_to_be(struct yaml_values *values, const char *what, const char *expected)
{
    yaml_mark_t place = values->next.start_mark;
    if (values->next.type == YAML_ALIAS_EVENT)
        values_fail(values, place, "aliases are not supported; write the value out");
    else if (values->next.type == YAML_SCALAR_EVENT)
        values_fail(values, place, "%s must be %s, not '%.*s'", what, expected, LONGEST_QUOTATION, next_text(values));
    else
        values_fail(values, place, "%s must be %s", what, expected);
}

// A key without a value stands for an empty list or mapping.
static bool take_null(struct yaml_values *values)
{
    if (!is_plain(values))
        return false;
    const char *text = next_text(values);
    return (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0) &&
           values_take(values, YAML_SCALAR_EVENT);
}

bool values_first_item(struct yaml_values *values)
{
    if (values_take(values, YAML_SEQUENCE_START_EVENT))
        return values_next_item(values);
    if (!take_null(values))
        fail_to_be(values, values->subject, "a list");
    return false;
}

bool values_next_item(struct yaml_values *values)
{
    return !values->failed && !values_take(values, YAML_SEQUENCE_END_EVENT);
}

static int end_mapping(struct yaml_values *values, const struct yaml_mapping *mapping)
{
    uint32_t missing = mapping->required & ~mapping->seen;
    if (missing)
        values_fail(values, mapping->start, "%s lacks the key %s", mapping->what,
                    mapping->keys[__builtin_ctz(missing)]);
    return MAPPING_ENDED;
}

static int find_key(struct yaml_values *values, const struct yaml_mapping *mapping)
{
    if (values->next.type != YAML_SCALAR_EVENT) {
        fail_to_be(values, "a key", "a word");
        return MAPPING_ENDED;
    }
    const char *text = next_text(values);
    for (int key = 0; mapping->keys[key]; key++)
        if (*text == *mapping->keys[key] && strcmp(text, mapping->keys[key]) == 0)
            return key;
    values_fail(values, values->next.start_mark, "unknown key '%.*s' in %s", LONGEST_QUOTATION, text, mapping->what);
    return MAPPING_ENDED;
}

int values_next_key(struct yaml_values *values, struct yaml_mapping *mapping)
{
    if (!mapping->is_open) {
        mapping->is_open = true;
        mapping->start = values->next.start_mark;
        if (take_null(values))
            return end_mapping(values, mapping);
        if (!values_take(values, YAML_MAPPING_START_EVENT))
            fail_to_be(values, mapping->what, "a mapping of keys to values");
    }
    if (values_take(values, YAML_MAPPING_END_EVENT))
        return end_mapping(values, mapping);
    int key = find_key(values, mapping);
    if (key == MAPPING_ENDED)
        return key;
    values->subject = mapping->keys[key];
    if ((mapping->seen >> key) & 1)
        values_fail(values, values->next.start_mark, "%s has the key %s twice", mapping->what, values->subject);
    mapping->seen |= 1U << key;
    return values_take(values, YAML_SCALAR_EVENT) ? key : MAPPING_ENDED;
}

struct bytes values_peek_text(struct yaml_values *values, const char *expected)
{
    // Pasted from a web page, it would silently become part of a name.
    if (is_plain(values) && strstr(next_text(values), "\xc2\xa0"))
        values_fail(values, values->next.start_mark, "the value of %s has a no-break space", values->subject);
    if (values->next.type == YAML_SCALAR_EVENT)
        return (struct bytes){values->next.data.scalar.value, values->next.data.scalar.length};
    fail_to_be(values, values->subject, expected);
    return (struct bytes){(const uint8_t *)"", 0};
}

// LLVM's prefixes, which are also those of YAML 1.1.
static unsigned take_base(struct cursor *digits)
{
    if (digits->left < 2 || digits->at[0] != '0')
        return 10;
    uint8_t letter = digits->at[1] | ('a' - 'A');
    if (digits->left == 2 || (letter != 'x' && letter != 'b' && letter != 'o'))
        return 8;
    cursor_skip(digits, 2);
    if (letter == 'x')
        return 16;
    return letter == 'b' ? 2 : 8;
}

static unsigned digit_value(uint8_t digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - (unsigned)'0';
    uint8_t letter = digit | ('a' - 'A');
    return letter >= 'a' ? letter - (unsigned)'a' + 10 : UINT8_MAX;
}

uint64_t values_number(struct yaml_values *values, uint64_t limit)
{
    struct cursor digits = cursor_over(values_peek_text(values, "a whole number"));
    if (!digits.left)
        fail_to_be(values, values->subject, "a whole number");
    bool overflows = digits.left > 1 && *digits.at == '-';
    cursor_skip(&digits, overflows);
    unsigned base = take_base(&digits);
    uint64_t number = 0;
    while (digits.left) {
        unsigned digit = digit_value(cursor_u8(&digits));
        if (digit >= base) {
            fail_to_be(values, values->subject, "a whole number");
            return 0;
        }
        overflows |= __builtin_mul_overflow(number, base, &number);
        overflows |= __builtin_add_overflow(number, digit, &number);
    }
    if (overflows || number > limit)
        values_fail(values, values->next.start_mark, "%.*s is out of range for %s, which goes from 0 to %" PRIu64,
                    LONGEST_QUOTATION, next_text(values), values->subject, limit);
    return values_take(values, YAML_SCALAR_EVENT) ? number : 0;
}

bool values_truth(struct yaml_values *values)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "n", "y"};
    const char *text = (const char *)values_peek_text(values, "true or false").data;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return values_take(values, YAML_SCALAR_EVENT) && i % 2;
    fail_to_be(values, values->subject, "true or false");
    return false;
}

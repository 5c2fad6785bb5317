#include "formats/memprof/yaml/quoting.h"

#include <ctype.h>

#include "base/text_lines.h"

enum quoting { QUOTE_NONE, QUOTE_SINGLE, QUOTE_DOUBLE };

enum { DELETE = 0x7f, LATIN_1_LEAD = 0xc2, LAST_CONTROL = 0x9f };

static bool consists_of(const char *text, const char *allowed)
{
    return *text && !text[strspn(text, allowed)];
}

// Whether YAML would take it for a null, a truth value or a number.
static bool has_other_type(const char *text)
{
    static const char *const words[] = {"null",  "Null", "NULL", "true", "True", "TRUE", "false", "False",
                                        "FALSE", ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    if (strncmp(text, "0x", 2) == 0)
        return consists_of(text + 2, "0123456789abcdefABCDEF");
    if (strncmp(text, "0o", 2) == 0)
        return consists_of(text + 2, "01234567");
    if (!consists_of(text, "0123456789.eE-"))
        return false;
    char *end = NULL;
    (void)strtod(text, &end);
    return !*end;
}

static enum quoting quoting_of(const struct name *name)
{
    const uint8_t *text = (const uint8_t *)name->text;
    bool is_plain = name->length && !strchr("-, \t", *text) && !is_line_blank(text[name->length - 1]) &&
                    !has_other_type(name->text);
    for (size_t i = 0; i < name->length; i++) {
        if (text[i] >= DELETE || (text[i] < ' ' && text[i] != '\t'))
            return QUOTE_DOUBLE;
        is_plain &= isalnum(text[i]) || strchr("_-^., \t", text[i]);
    }
    return is_plain ? QUOTE_NONE : QUOTE_SINGLE;
}

static void put_escaped_character(struct buffer *text, struct cursor *rest)
{
    static const char *const escapes[][2] = {
        {"\\", "\\\\"},
        {"\"", "\\\""},
        {"\a", "\\a"},
        {"\b", "\\b"},
        {"\t", "\\t"},
        {"\n", "\\n"},
        {"\v", "\\v"},
        {"\f", "\\f"},
        {"\r", "\\r"},
        {"\x1b", "\\e"},
        {"\xc2\x85", "\\N"},
        {"\xc2\xa0", "\\_"},
        {"\xe2\x80\xa8", "\\L"},
        {"\xe2\x80\xa9", "\\P"},
        {"\xef\xbf\xbe", "\\uFFFE"},
        {"\xef\xbf\xbf", "\\uFFFF"},
    };
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (cursor_take_text(rest, escapes[i][0])) {
            buffer_put_text(text, escapes[i][1]);
            return;
        }
    }
    uint8_t byte = cursor_u8(rest);
    if (byte == LATIN_1_LEAD && rest->left && *rest->at > DELETE && *rest->at <= LAST_CONTROL)
        buffer_format(text, "\\x%02X", cursor_u8(rest));
    else if (byte < ' ' || byte == DELETE)
        buffer_format(text, "\\x%02X", byte);
    else
        buffer_put_u8(text, byte);
}

void yaml_put_quoted(struct buffer *text, const struct name *name)
{
    static const char *const quotes[] = {[QUOTE_NONE] = "", [QUOTE_SINGLE] = "'", [QUOTE_DOUBLE] = "\""};
    enum quoting quoting = quoting_of(name);
    buffer_put_text(text, quotes[quoting]);
    for (struct cursor rest = {.at = (const uint8_t *)name->text, .left = name->length}; rest.left;) {
        if (quoting == QUOTE_DOUBLE)
            put_escaped_character(text, &rest);
        else if (cursor_take_text(&rest, "'"))
            buffer_put_text(text, "''");
        else
            buffer_put_u8(text, cursor_u8(&rest));
    }
    buffer_put_text(text, quotes[quoting]);
}

#include "base/buffer.h"

enum { MOST_DIGITS = 20 };

void buffer_put_repeated(struct buffer *buffer, uint8_t byte, size_t count)
{
    memset(vector_extend(buffer, count), byte, count);
}

static inline void put_digits(struct buffer *buffer, uint64_t value, unsigned base)
{
    // Copying a fixed length is faster than copying an exact one.
    char digits[2 * MOST_DIGITS] = {0};
    size_t first = MOST_DIGITS;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    vector_reserve(buffer, MOST_DIGITS);
    memcpy(buffer->items + buffer->count, digits + first, MOST_DIGITS);
    buffer->count += MOST_DIGITS - first;
}

void buffer_put_decimal(struct buffer *buffer, uint64_t value)
{
    put_digits(buffer, value, 10);
}

void buffer_put_hex(struct buffer *buffer, uint64_t value)
{
    put_digits(buffer, value, 16);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    buffer_put_text(buffer, text);
    free(text);
}

const char *buffer_text(struct buffer *buffer)
{
    vector_reserve(buffer, 1);
    buffer->items[buffer->count] = 0;
    return (const char *)buffer->items;
}

void buffer_free(struct buffer *buffer)
{
    vector_free(buffer);
}

#include "base/buffer.h"

#include <limits.h>

enum { EIGHT_DIGITS = 100000000, HEX_LONGEST = 16 };

// A byte for each digit, the first lowest. Every step halves all the parts at once, dividing by multiplication.
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

// The length of a count cannot be predicted, so below 10^8 no jump depends on it.
uint8_t *write_decimal(uint8_t *at, uint64_t value)
{
    bool is_long = value >= EIGHT_DIGITS;
    if (is_long) {
        at = write_decimal(at, value / EIGHT_DIGITS);
        value %= EIGHT_DIGITS;
    }
    uint64_t digits = spread_digits(value);
    int zeros = is_long ? 0 : __builtin_ctzll(digits | UINT64_C(1) << 56) / CHAR_BIT;
    digits = (digits | 0x3030303030303030) >> zeros * CHAR_BIT;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits - zeros;
}

void buffer_put_hex(struct buffer *buffer, uint64_t value)
{
    size_t length = HEX_LONGEST - (size_t)__builtin_clzll(value | 1) / 4;
    uint8_t *digits = vector_extend(buffer, length);
    for (; length; value /= 16)
        digits[--length] = (uint8_t)"0123456789abcdef"[value % 16];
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

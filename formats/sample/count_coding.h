// ULEB128 for counts and name indexes, whose length cannot be predicted: up to four bytes, no jump depends on it.
#pragma once

#include <limits.h>

#include "base/buffer.h"

#define LEB_MORE_BITS UINT32_C(0x80808080)

// As write_uleb.
static inline uint8_t *write_count(uint8_t *at, uint64_t count)
{
    if (count >> 4 * LEB_BITS)
        return write_uleb(at, count);
    uint32_t word = (uint32_t)count;
    word = (word & 0x7f) | (word << 1 & 0x7f00) | (word << 2 & 0x7f0000) | (word << 3 & 0x7f000000);
    int unused_bits = __builtin_clz(word | 1) / CHAR_BIT * CHAR_BIT;
    word |= LEB_MORE_BITS >> CHAR_BIT >> unused_bits;
    memcpy(at, &word, sizeof word);
    return at + sizeof word - unused_bits / CHAR_BIT;
}

// As cursor_uleb.
static inline uint64_t cursor_count(struct cursor *cursor)
{
    uint32_t word = LEB_MORE_BITS;
    if (cursor->left >= sizeof word)
        memcpy(&word, cursor->at, sizeof word);
    uint32_t ends = ~word & LEB_MORE_BITS;
    if (!ends)
        return cursor_uleb(cursor);
    size_t length = (size_t)__builtin_ctz(ends) / CHAR_BIT + 1;
    cursor->at += length;
    cursor->left -= length;
    word &= ends ^ (ends - 1);
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
}

// Bounds-checked reading of little-endian bytes. Once input runs out, every read yields zero and `overrun` stays set:
// test it for each record, and before trusting a length.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are read and written in the machine's order");

// Bytes that somebody else owns.
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size && (!left.size || memcmp(left.data, right.data, left.size) == 0);
}

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

enum { LEB_BITS = 7, LEB_MORE = 0x80, LEB_SIGN = 0x40, LEB_LONGEST = 10 };

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.at = bytes.data, .left = bytes.size};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->overrun = true;
    cursor->left = 0;
}

// Empty if fewer than `size` are left.
static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left)
        cursor_fail(cursor);
    if (!size || cursor->overrun)
        return (struct bytes){cursor->at, 0};
    cursor->at += size;
    cursor->left -= size;
    return (struct bytes){cursor->at - size, size};
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    (void)cursor_bytes(cursor, size);
}

// The bytes from `offset` to the end.
static inline struct cursor cursor_from(struct bytes bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_skip(&cursor, offset);
    return cursor;
}

// A cursor over the next `size` bytes.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    struct cursor part = cursor_over(cursor_bytes(cursor, size));
    part.overrun = cursor->overrun;
    return part;
}

// A number of up to 8 bytes.
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size > cursor->left || size > sizeof value) {
        cursor_fail(cursor);
        return 0;
    }
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    cursor->left -= size;
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, sizeof(uint64_t));
}

// A number of more than ten bytes counts as an overrun.
static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left;) {
        uint8_t byte = *cursor->at++;
        cursor->left--;
        value |= (uint64_t)(byte & (LEB_MORE - 1)) << shift;
        shift += LEB_BITS;
        if (!(byte & LEB_MORE))
            return is_signed && (byte & LEB_SIGN) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    if (__builtin_expect(cursor->left && *cursor->at < LEB_MORE, 1)) {
        cursor->left--;
        return *cursor->at++;
    }
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

// Checks a count from the input against what is left, given the least size of an item. Zero if it cannot be true.
static inline size_t cursor_check_count(struct cursor *cursor, uint64_t count, size_t least_item_size)
{
    if (count <= cursor->left / least_item_size)
        return count;
    cursor_fail(cursor);
    return 0;
}

// A NUL-terminated string; "" on an overrun.
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_bytes(cursor, (size_t)(end - cursor->at) + 1).data;
}

// From a table of NUL-terminated strings. Null if the offset is outside it, or the table does not end in a NUL.
static inline const char *string_at(struct bytes table, uint64_t offset)
{
    return offset < table.size && !table.data[table.size - 1] ? (const char *)table.data + offset : NULL;
}

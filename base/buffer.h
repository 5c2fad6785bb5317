// Builds bytes or text in memory. All zeros is an empty buffer; it is a vector, so the vector macros apply.
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->items, buffer->count};
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    vector_append(buffer, data, size);
}

static inline void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
    vector_push(buffer, value);
}

static inline void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

// Needs room for LEB_LONGEST bytes, and returns the end of those that it took.
static inline uint8_t *write_uleb(uint8_t *at, uint64_t value)
{
    for (; value >= LEB_MORE; value >>= LEB_BITS)
        *at++ = (uint8_t)(value | LEB_MORE);
    *at++ = (uint8_t)value;
    return at;
}

static inline void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
    vector_reserve(buffer, LEB_LONGEST);
    buffer->count = (size_t)(write_uleb(buffer->items + buffer->count, value) - buffer->items);
}

// Without the terminating NUL.
static inline void buffer_put_text(struct buffer *buffer, const char *text)
{
    size_t length = strlen(text);
    buffer_put(buffer, text, length);
}

// Filling a fixed length is faster than filling an exact one.
static inline void buffer_put_repeated(struct buffer *buffer, uint8_t byte, size_t count)
{
    enum { SHORT_RUN = 32 };
    vector_reserve(buffer, count + SHORT_RUN);
    memset(buffer->items + buffer->count, byte, SHORT_RUN);
    if (count > SHORT_RUN)
        memset(buffer->items + buffer->count, byte, count);
    buffer->count += count;
}

enum { DECIMAL_LONGEST = 20 };

// Needs room for DECIMAL_LONGEST bytes, and returns the end of those that it took.
uint8_t *write_decimal(uint8_t *at, uint64_t value);

static inline void buffer_put_decimal(struct buffer *buffer, uint64_t value)
{
    vector_reserve(buffer, DECIMAL_LONGEST);
    buffer->count = (size_t)(write_decimal(buffer->items + buffer->count, value) - buffer->items);
}

// Lower case, without a prefix.
void buffer_put_hex(struct buffer *buffer, uint64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The contents as a string, good until the next change.
const char *buffer_text(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

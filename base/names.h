// Interned names: two names of one pool are equal exactly when their pointers are.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/cursor.h"

struct name {
    uint64_t guid; // The first 8 bytes of the text's MD5.
    uint32_t id;   // Dense, for indexing arrays. It depends on timing, so never order output by it.
    uint32_t length;
    bool is_hash; // Only the GUID is known, and the text is its decimal form.
    char text[];  // NUL-terminated.
};

// Any number of threads may intern at once. Names live until the pool is destroyed.
struct name_pool;

struct name_pool *name_pool_create(void);
void name_pool_destroy(struct name_pool *pool);
// Every id so far is below this.
uint32_t name_pool_size(const struct name_pool *pool);

const struct name *name_intern(struct name_pool *pool, const char *text, size_t length);
const struct name *name_intern_hash(struct name_pool *pool, uint64_t guid);

struct name_request {
    struct bytes text;
    const struct name **name; // Gets the result.
};

// Faster than one by one, because the waits for memory overlap.
void names_intern(struct name_pool *pool, const struct name_request *requests, size_t count);

static inline struct bytes name_bytes(const struct name *name)
{
    return (struct bytes){(const uint8_t *)name->text, name->length};
}

// Null is harmless.
static inline void name_prefetch(const struct name *name)
{
    __builtin_prefetch(name);
    if (name)
        __builtin_prefetch(name + 2);
}

uint64_t name_guid(const char *text, size_t length);

// Bytewise with a prefix first; hashes by value, before all texts.
static inline int name_compare(const struct name *left, const struct name *right)
{
    if (left == right)
        return 0;
    if (left->is_hash != right->is_hash)
        return left->is_hash ? -1 : 1;
    if (left->is_hash)
        return left->guid < right->guid ? -1 : 1;
    int order = memcmp(left->text, right->text, left->length < right->length ? left->length : right->length);
    if (order)
        return order;
    return left->length < right->length ? -1 : 1;
}

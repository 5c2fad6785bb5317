// Searching a sorted array of 64-bit keys in nearly constant time. The span of the keys is cut into equal buckets, and
// only one bucket is searched; keys that cluster cost no more than a binary search. All zeros is an empty index.
#pragma once

#include "base/arena.h"
#include "base/sort.h"

struct key_index {
    const uint8_t *keys;
    size_t stride, count;
    uint64_t lowest, span;
    unsigned shift;
    const uint32_t *firsts; // For each bucket, and after the last, how many keys come before it.
};

// The keys stand `stride` bytes apart, and must outlive the index.
struct key_index key_index_build(struct arena *arena, const void *first_key, size_t stride, size_t count);

static inline uint64_t key_index_key(const struct key_index *index, size_t position)
{
    uint64_t key = 0;
    memcpy(&key, index->keys + (position * index->stride), sizeof key);
    return key;
}

// How many keys are not above `key`.
static inline size_t key_index_up_to(const struct key_index *index, uint64_t key)
{
    if (key - index->lowest >= index->span)
        return key < index->lowest ? 0 : index->count;
    const uint32_t *bucket = &index->firsts[(key - index->lowest) >> index->shift];
    PARTITION_POINT(within, bucket[1] - bucket[0], key_index_key(index, bucket[0] + within) <= key);
    return bucket[0] + within;
}

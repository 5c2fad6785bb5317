#include "base/key_index.h"

enum { BUCKETS_PER_KEY = 2 };

struct key_index key_index_build(struct arena *arena, const void *first_key, size_t stride, size_t count)
{
    struct key_index index = {.keys = first_key, .stride = stride, .count = count};
    if (!count)
        return index;
    if (count > UINT32_MAX)
        memory_exhausted();
    index.lowest = key_index_key(&index, 0);
    index.span = key_index_key(&index, count - 1) - index.lowest;
    while (index.span >> index.shift >= count * BUCKETS_PER_KEY)
        index.shift++;
    size_t bucket_count = (index.span >> index.shift) + 1;
    uint32_t *firsts = arena_zeroed(arena, uint32_t, bucket_count + 1);
    for (size_t i = 0; i < count; i++)
        firsts[((key_index_key(&index, i) - index.lowest) >> index.shift) + 1] = (uint32_t)i + 1;
    for (size_t i = 1; i <= bucket_count; i++)
        firsts[i] = MAX(firsts[i], firsts[i - 1]);
    index.firsts = firsts;
    return index;
}

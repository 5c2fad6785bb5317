#include "formats/sample/name_memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { NAMES_AHEAD = 8, NAME_CACHE_LINES = 3, CACHE_LINE = 64 };

struct name_memory *name_memory_create(void)
{
    return allocate_zeroed(struct name_memory, 1);
}

void name_memory_destroy(struct name_memory *memory)
{
    if (memory)
        vector_free(&memory->table);
    free(memory);
}

const struct name *name_memory_intern(struct name_memory *memory, struct name_pool *pool, const char *text,
                                      size_t length)
{
    const struct name **recent = &memory->recent[XXH3_64bits(text, length) % RECENT_NAME_COUNT];
    if (*recent && (*recent)->length == length && !(*recent)->is_hash && memcmp((*recent)->text, text, length) == 0)
        return *recent;
    if (!length || length > UINT32_MAX || memchr(text, 0, length))
        return NULL;
    return *recent = name_intern(pool, text, length);
}

const struct name *name_memory_intern_hash(struct name_memory *memory, struct name_pool *pool, uint64_t guid)
{
    const struct name **recent = &memory->recent[guid % RECENT_NAME_COUNT];
    if (!*recent || !(*recent)->is_hash || (*recent)->guid != guid)
        *recent = name_intern_hash(pool, guid);
    return *recent;
}

const struct name *name_memory_find_next(const struct name_memory *memory, size_t *next, struct bytes text)
{
    const name_vector *table = &memory->table;
    for (; *next < table->count; ++*next) {
        for (size_t line = 0; *next + NAMES_AHEAD < table->count && line < NAME_CACHE_LINES; line++)
            __builtin_prefetch((const char *)table->items[*next + NAMES_AHEAD] + line * CACHE_LINE);
        const struct name *name = table->items[*next];
        int order = memcmp(name->text, text.data, MIN(name->length, text.size) + 1);
        if (order >= 0 && !name->is_hash)
            return order ? NULL : table->items[(*next)++];
    }
    return NULL;
}

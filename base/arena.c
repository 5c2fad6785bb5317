#include "base/arena.h"

#include "base/memory.h"
#include "base/numbers.h"

enum { SMALLEST_BLOCK = 512, LARGEST_BLOCK = 1 << 20, FIRST_LIST_CAPACITY = 2 };

struct arena_block {
    struct arena_block *older;
    uint8_t bytes[];
};

void arena_add_block(struct arena *arena, size_t needed)
{
    size_t usual = MIN(MAX(arena->reserved, SMALLEST_BLOCK), LARGEST_BLOCK);
    size_t size = MAX(saturating_add(sizeof(struct arena_block), needed), usual);
    struct arena_block *block = memory_resize(NULL, 1, size);
    block->older = arena->blocks;
    *arena = (struct arena){
        .blocks = block, .next = block->bytes, .left = size - sizeof *block, .reserved = arena->reserved + size};
}

void arena_adopt(struct arena *arena, struct arena *donor)
{
    struct arena_block **end = &donor->blocks;
    while (*end)
        end = &(*end)->older;
    *end = arena->blocks;
    arena->blocks = donor->blocks;
    arena->reserved += donor->reserved;
    *donor = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct arena){0};
}

void *list_open_gap(struct arena *arena, void *items, uint32_t *count, uint32_t *capacity, size_t index,
                    size_t item_size)
{
    uint8_t *old = items;
    uint8_t *grown = old;
    if (*count == *capacity) {
        if (*capacity > UINT32_MAX / 2)
            memory_exhausted();
        *capacity = MAX(*capacity * 2, FIRST_LIST_CAPACITY);
        grown = arena_take(arena, *capacity * item_size);
        if (index)
            memcpy(grown, old, index * item_size);
    }
    if (index < *count)
        memmove(grown + (index + 1) * item_size, old + index * item_size, (*count - index) * item_size);
    ++*count;
    return grown;
}

// Memory that is freed all at once, and small typed arrays that grow inside it. An arena belongs to one thread at a
// time. All zeros is an empty arena or list.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { ARENA_ALIGNMENT = 8 };

struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t left, reserved;
};

void arena_add_block(struct arena *arena, size_t needed);
// Hands everything in `donor` to `arena`, and leaves `donor` empty.
void arena_adopt(struct arena *arena, struct arena *donor);
void arena_free(struct arena *arena);

// Uninitialized.
static inline void *arena_take(struct arena *arena, size_t size)
{
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (size >= arena->left)
        arena_add_block(arena, size);
    void *taken = arena->next;
    arena->next += size;
    arena->left -= size;
    return taken;
}

static inline void *arena_copy(struct arena *arena, const void *source, size_t size)
{
    return size ? memcpy(arena_take(arena, size), source, size) : NULL;
}

// A copy with a terminating NUL.
static inline char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_take(arena, length + 1);
    copy[length] = '\0';
    return length ? memcpy(copy, text, length) : copy;
}

#define arena_array(arena, type, count) ((type *)arena_take(arena, (count) * sizeof(type)))
#define arena_zeroed(arena, type, count) \
    ((type *)memset(arena_take(arena, (count) * sizeof(type)), 0, (count) * sizeof(type)))

#define LIST(type)                \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

// Returns the items, moved if need be, with an uninitialized one at `index`.
void *list_open_gap(struct arena *arena, void *items, uint32_t *count, uint32_t *capacity, size_t index,
                    size_t item_size);

// `index` must not read the list's count.
#define list_insert(arena, list, index, ...)                                                                    \
    ((list)->items = (__typeof__((list)->items))list_open_gap(arena, (void *)(list)->items, &(list)->count,     \
                                                              &(list)->capacity, index, sizeof *(list)->items), \
     (void)((list)->items[index] = (__VA_ARGS__)))

// Replaces the list by a copy of `length` items.
#define list_assign(arena, list, source, length)                                                             \
    ((list)->items = (__typeof__((list)->items))arena_copy(arena, source, (length) * sizeof *(list)->items), \
     (void)((list)->count = (list)->capacity = (uint32_t)(length)))

#define list_remove(list, index)                                                          \
    ((list)->count--, (void)memmove((list)->items + (index), (list)->items + (index) + 1, \
                                    ((list)->count - (index)) * sizeof *(list)->items))

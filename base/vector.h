// Typed growable arrays on the heap. All zeros is an empty vector. The macros evaluate `vector` more than once.
#pragma once

#include <string.h>

#include "base/memory.h"

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

// Makes room for `extra` more items.
#define vector_reserve(vector, extra)                                                                        \
    ((vector)->items && (vector)->capacity - (vector)->count >= (extra)                                      \
         ? (void)0                                                                                           \
         : (void)((vector)->items =                                                                          \
                      (__typeof__((vector)->items))vector_grow((void *)(vector)->items, &(vector)->capacity, \
                                                               (vector)->count + (extra), sizeof *(vector)->items)))

// The value must not read the vector's count.
#define vector_push(vector, ...) (vector_reserve(vector, 1), (void)((vector)->items[(vector)->count++] = (__VA_ARGS__)))

// Adds `extra` uninitialized items and yields the first.
#define vector_extend(vector, extra) \
    (vector_reserve(vector, extra), (vector)->count += (extra), (vector)->items + (vector)->count - (extra))

#define vector_append(vector, source, extra) \
    ((extra) ? (void)memcpy((void *)vector_extend(vector, extra), source, (extra) * sizeof *(vector)->items) : (void)0)

// Gives back the room that is not in use.
#define vector_shrink(vector)                                                                                      \
    ((vector)->capacity = (vector)->count,                                                                         \
     (void)((vector)->items = (__typeof__((vector)->items))memory_resize((void *)(vector)->items, (vector)->count, \
                                                                         sizeof *(vector)->items)))

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

#define vector_free(vector) (free((void *)(vector)->items), (void)memset(vector, 0, sizeof *(vector)))

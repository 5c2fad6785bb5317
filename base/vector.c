#include "base/vector.h"

#include "base/numbers.h"

enum { FIRST_CAPACITY = 8 };

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = MAX(MAX(needed, FIRST_CAPACITY), *capacity * 2);
    return memory_resize(items, *capacity, item_size);
}

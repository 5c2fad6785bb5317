// A stable sort and a binary search that inline their comparison, which makes them several times faster than qsort.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

// Defines `static void name(type *items, size_t count)`. `before(const type *, const type *)` is a strict order.
// `name##_with` takes room for half the items, and `name##_merge` joins two sorted runs.
#define DEFINE_SORT(name, type, before)                                                                             \
    static inline void name##_merge(__typeof__(type) *items, size_t half, size_t count, __typeof__(type) *spare)    \
    {                                                                                                               \
        if (!before(&items[half], &items[half - 1]))                                                                \
            return;                                                                                                 \
        memcpy((void *)spare, (const void *)items, half * sizeof *items);                                           \
        size_t left = 0;                                                                                            \
        size_t right = half;                                                                                        \
        while (left < half && right < count) {                                                                      \
            bool from_right = before(&items[right], &spare[left]);                                                  \
            items[left + right - half] = *(from_right ? &items[right] : &spare[left]);                              \
            right += from_right;                                                                                    \
            left += !from_right;                                                                                    \
        }                                                                                                           \
        memcpy((void *)(items + left + right - half), (const void *)(spare + left), (half - left) * sizeof *items); \
    }                                                                                                               \
    static void name##_with(__typeof__(type) *items, size_t count, __typeof__(type) *spare)                         \
    {                                                                                                               \
        if (count <= SORT_BY_INSERTION) {                                                                           \
            for (size_t i = 1; i < count; i++) {                                                                    \
                __typeof__(type) item = items[i];                                                                   \
                size_t at = i;                                                                                      \
                for (; at > 0 && before(&item, &items[at - 1]); at--)                                               \
                    items[at] = items[at - 1];                                                                      \
                items[at] = item;                                                                                   \
            }                                                                                                       \
            return;                                                                                                 \
        }                                                                                                           \
        size_t half = count / 2;                                                                                    \
        name##_with(items, half, spare);                                                                            \
        name##_with(items + half, count - half, spare);                                                             \
        name##_merge(items, half, count, spare);                                                                    \
    }                                                                                                               \
    __attribute__((unused)) static void name(__typeof__(type) *items, size_t count)                                 \
    {                                                                                                               \
        __typeof__(type) on_stack[SORT_ON_STACK / 2];                                                               \
        __typeof__(type) *on_heap = count > SORT_ON_STACK ? allocate(__typeof__(type), count / 2) : NULL;           \
        name##_with(items, count, on_heap ? on_heap : on_stack);                                                    \
        free((void *)on_heap);                                                                                      \
    }

enum { SORT_BY_INSERTION = 12, SORT_ON_STACK = 128 };

static inline bool number_is_lower(const uint64_t *left, const uint64_t *right)
{
    return *left < *right;
}

DEFINE_SORT(sort_numbers, uint64_t, number_is_lower)

// Declares `size_t index` as the first of `count` positions at which `is_before`, an expression in `index`, is false.
#define PARTITION_POINT(index, count, is_before)                      \
    size_t index = 0;                                                 \
    for (size_t low_ = 0, high_ = (count); (index = low_) < high_;) { \
        index = low_ + (high_ - low_) / 2;                            \
        PARTITION_NARROW(index, is_before)                            \
    }                                                                 \
    (void)0

// The same, but quick if the answer is `*hint` or the next position. Any hint is safe, and it is set to the answer.
#define PARTITION_POINT_NEAR(index, count, is_before, hint)                                        \
    size_t index = 0;                                                                              \
    for (size_t low_ = 0, high_ = (count), near_ = *(hint) - 1; (index = low_) < high_; near_++) { \
        bool is_near_ = near_ + 1 - *(hint) < 3 && near_ >= low_ && near_ < high_;                 \
        index = is_near_ ? near_ : low_ + (high_ - low_) / 2;                                      \
        PARTITION_NARROW(index, is_before)                                                         \
    }                                                                                              \
    *(hint) = index

#define PARTITION_NARROW(index, is_before) \
    if (is_before)                         \
        low_ = (index) + 1;                \
    else                                   \
        high_ = (index);

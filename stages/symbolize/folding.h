// A stack of call frames, each known by a number, whose recursion can be folded.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/numbers.h"
#include "base/vector.h"

struct frames {
    const uint64_t *keys; // The outermost first.
    size_t count;
};

enum { FRAME_BUCKET_BITS = 11 };

// All zeros is empty.
struct frame_stack {
    VECTOR(uint64_t) keys, folded;
    size_t plain_count; // No block of frames stands twice in a row among these first ones. They need no folding.
    uint32_t bucket_counts[1 << FRAME_BUCKET_BITS]; // Of the keys, by hash: most are new, and need no search.
};

static inline size_t frame_bucket(uint64_t key)
{
    return hash_to_bits(key, FRAME_BUCKET_BITS);
}

// False is certain.
static inline bool frame_stack_may_hold(const struct frame_stack *stack, uint64_t key)
{
    return stack->bucket_counts[frame_bucket(key)] > 0;
}

void frame_stack_push(struct frame_stack *stack, uint64_t key);

static inline void frame_stack_cut(struct frame_stack *stack, size_t count)
{
    while (stack->keys.count > count)
        stack->bucket_counts[frame_bucket(stack->keys.items[--stack->keys.count])]--;
    if (stack->plain_count > count)
        stack->plain_count = count;
}

// The frames from `first` on, without each block of up to `longest_cycle` that repeats the one before it, and then
// only the innermost `depth`. Negative limits are none. Good until the stack changes.
struct frames frame_stack_fold(struct frame_stack *stack, size_t first, int longest_cycle, int depth);
void frame_stack_free(struct frame_stack *stack);

static inline size_t common_frames(struct frames left, struct frames right)
{
    size_t count = 0;
    while (count < left.count && count < right.count && left.keys[count] == right.keys[count])
        count++;
    return count;
}

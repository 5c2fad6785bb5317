#include "stages/symbolize/folding.h"

static bool ends_in_repeat(const uint64_t *keys, size_t count)
{
    const uint64_t *end = keys + count;
    for (size_t period = 1; period <= count / 2; period++)
        if (end[-1] == *(end - 1 - period) && memcmp(end - period, end - 2 * period, period * sizeof *keys) == 0)
            return true;
    return false;
}

void frame_stack_push(struct frame_stack *stack, uint64_t key)
{
    bool was_plain = stack->plain_count == stack->keys.count;
    vector_push(&stack->keys, key);
    bool is_new = stack->bucket_counts[frame_bucket(key)]++ == 0;
    if (was_plain && (is_new || !ends_in_repeat(stack->keys.items, stack->keys.count)))
        stack->plain_count++;
}

// A repeated block holds one of every `period` frames.
static bool may_repeat(const uint64_t *keys, size_t count, size_t period)
{
    for (size_t i = period; i < count; i += period)
        if (keys[i] == keys[i - period])
            return true;
    return false;
}

static size_t drop_repeats(uint64_t *keys, size_t count, size_t period)
{
    size_t kept = period;
    size_t matched = 0;
    for (size_t i = period; i < count; i++) {
        matched = keys[i] == keys[kept - period] ? matched + 1 : 0;
        keys[kept++] = keys[i];
        if (matched == period) {
            kept -= period;
            matched = 0;
        }
    }
    return kept;
}

struct frames frame_stack_fold(struct frame_stack *stack, size_t first, int longest_cycle, int depth)
{
    struct frames frames = {first ? stack->keys.items + first : stack->keys.items, stack->keys.count - first};
    if (stack->plain_count < stack->keys.count) {
        stack->folded.count = 0;
        vector_append(&stack->folded, frames.keys, frames.count);
        frames.keys = stack->folded.items;
        // One pass for each period, although that may leave repeats: compilers look contexts up in this form.
        for (size_t period = 1; period <= frames.count / 2 && period <= (size_t)longest_cycle; period++)
            if (may_repeat(frames.keys, frames.count, period))
                frames.count = drop_repeats(stack->folded.items, frames.count, period);
    }
    if (frames.count > (size_t)depth)
        frames = (struct frames){frames.keys + frames.count - depth, (size_t)depth};
    return frames;
}

void frame_stack_free(struct frame_stack *stack)
{
    vector_free(&stack->keys);
    vector_free(&stack->folded);
}

// Folding and span cutting against slow, obvious versions of themselves.
#include "tests/unit/unit.h"

#include "stages/symbolize/folding.h"
#include "stages/symbolize/spans.h"

enum { ROUNDS = 20000, MOST_FRAMES = 24, DISTINCT_FRAMES = 4, MOST_RANGES = 8, ADDRESSES = 30 };

static size_t fold_slowly(uint64_t *keys, size_t count)
{
    for (size_t period = 1; period <= count / 2; period++) {
        for (size_t at = 0; at + 2 * period <= count;) {
            if (memcmp(keys + at, keys + at + period, period * sizeof *keys) == 0) {
                count -= period;
                memmove(keys + at, keys + at + period, (count - at) * sizeof *keys);
            } else {
                at++;
            }
        }
    }
    return count;
}

static void folds_as_a_plain_search_does(void **unused)
{
    (void)unused;
    uint64_t state = 0;
    struct frame_stack stack = {0};
    for (int round = 0; round < ROUNDS; round++) {
        frame_stack_cut(&stack, random_below(&state, stack.keys.count + 1));
        for (size_t count = 1 + random_below(&state, MOST_FRAMES); stack.keys.count < count;)
            frame_stack_push(&stack, random_below(&state, DISTINCT_FRAMES));
        size_t first = random_below(&state, 2);
        uint64_t expected[MOST_FRAMES];
        memcpy(expected, stack.keys.items + first, (stack.keys.count - first) * sizeof *expected);
        size_t count = fold_slowly(expected, stack.keys.count - first);
        struct frames folded = frame_stack_fold(&stack, first, -1, -1);
        assert_int_equal(folded.count, count);
        assert_memory_equal(folded.keys, expected, count * sizeof *expected);
    }
    frame_stack_free(&stack);
}

static void spans_hold_the_sum_at_every_address(void **unused)
{
    (void)unused;
    uint64_t state = 0;
    struct span_cutter cutter = {0};
    for (int round = 0; round < ROUNDS; round++) {
        // One more than the sum, so that zero means not covered.
        uint64_t expected[ADDRESSES] = {0};
        uint64_t actual[ADDRESSES] = {0};
        for (size_t left = random_below(&state, MOST_RANGES); left; left--) {
            size_t from = random_below(&state, ADDRESSES);
            struct counted_pair range = {{from, from + random_below(&state, ADDRESSES - from)}, 0};
            range.count = random_below(&state, 3);
            vector_push(&cutter.ranges, range);
            for (size_t at = from; at <= range.pair.to; at++)
                expected[at] = MAX(expected[at], 1) + range.count;
        }
        const pair_list *spans = spans_cut(&cutter);
        for (size_t i = 0; i < spans->count; i++)
            for (size_t at = spans->items[i].pair.from; at <= spans->items[i].pair.to; at++)
                actual[at] += spans->items[i].count + 1;
        assert_memory_equal(actual, expected, sizeof expected);
    }
    span_cutter_free(&cutter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(folds_as_a_plain_search_does),
                                       cmocka_unit_test(spans_hold_the_sum_at_every_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

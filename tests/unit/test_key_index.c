// The index, and the search from a hint, against counting the keys one by one.
#include "tests/unit/unit.h"

#include "base/key_index.h"

enum { MOST_KEYS = 40, KEY_BITS = 64 };

static void check_against_counting(const uint64_t *keys, size_t count)
{
    struct arena arena = {0};
    struct key_index index = key_index_build(&arena, keys, sizeof *keys, count);
    for (size_t i = 0; i <= count; i++) {
        uint64_t near = i < count ? keys[i] : 0;
        for (uint64_t key = near - 1; key != near + 2; key++) {
            size_t expected = 0;
            while (expected < count && keys[expected] <= key)
                expected++;
            assert_int_equal(key_index_up_to(&index, key), expected);
            for (size_t start = 0; start < count + 3; start++) {
                size_t hint = start;
                PARTITION_POINT_NEAR(found, count, keys[found] <= key, &hint);
                assert_int_equal(found, expected);
                assert_int_equal(hint, expected);
            }
        }
    }
    arena_free(&arena);
}

// From equal keys to some that span all 64 bits, with gaps of every size in between.
static void counts_the_keys_up_to_any_value(void **state)
{
    (void)state;
    uint64_t keys[MOST_KEYS] = {0};
    uint64_t seed = 0;
    for (unsigned bits = 1; bits <= KEY_BITS; bits++) {
        for (size_t count = 0; count < MOST_KEYS; count++) {
            for (size_t i = 0; i < count; i++) {
                uint64_t random = random_word(&seed);
                keys[i] = saturating_add(i ? keys[i - 1] : 0, random >> (KEY_BITS - 1 - (random % bits)));
            }
            check_against_counting(keys, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_the_keys_up_to_any_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

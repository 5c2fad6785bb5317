// Spaces against an array with an entry for each address; and older spaces stay as they were.
#include "tests/unit/unit.h"

#include "stages/split/processes/address_space.h"

enum { ADDRESSES = 200, STEPS = 400 };

struct moment {
    const struct space *space;
    uint64_t biases[ADDRESSES]; // Zero where nothing is mapped; odd if it is wanted.
};

static void check(const struct moment *moment)
{
    uint32_t wanted = 0;
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        uint64_t start = 0;
        uint64_t end = ADDRESSES;
        const struct mapping *mapping = space_around(moment->space, address, &start, &end);
        uint64_t bias = moment->biases[address];
        assert_ptr_equal(mapping, space_at(moment->space, address));
        assert_int_equal(mapping ? mapping->bias : 0, bias);
        assert_true(moment->biases[start] == bias && (start == 0 || moment->biases[start - 1] != bias));
        assert_true(moment->biases[end - 1] == bias && (end == ADDRESSES || moment->biases[end] != bias));
        if (bias % 2 && address == start && wanted++ == 0)
            assert_ptr_equal(space_first_wanted(moment->space), mapping);
    }
    assert_int_equal(space_wanted_count(moment->space), wanted);
}

static void later_mappings_cover_earlier_ones(void **state)
{
    (void)state;
    static struct moment moments[STEPS];
    struct arena arena = {0};
    uint64_t seed = 0;
    for (uint64_t step = 1; step < STEPS; step++) {
        uint64_t random = random_word(&seed);
        struct moment *moment = &moments[step];
        *moment = moments[step % 16 ? step - 1 : random % step];
        struct mapping mapping = {.start = random % ADDRESSES, .bias = step, .binary = step % 2 ? 0 : NO_BINARY};
        mapping.size = MIN(1 + (random >> 32) % 24, ADDRESSES - mapping.start);
        moment->space = space_with(&arena, moment->space, mapping);
        for (uint64_t address = mapping.start; address < mapping_end(&mapping); address++)
            moment->biases[address] = step;
    }
    for (size_t step = 0; step < STEPS; step++)
        check(&moments[step]);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(later_mappings_cover_earlier_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

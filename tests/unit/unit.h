// cmocka, with the headers that it expects, and seeded random numbers.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // base/error.h has its own.

#include "base/numbers.h"

// Any value of the state is a seed.
static inline uint64_t random_word(uint64_t *state)
{
    return mix_bits(mix_bits(++*state));
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return (uint64_t)((__uint128_t)random_word(state) * limit >> 64);
}

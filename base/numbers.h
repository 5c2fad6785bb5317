#pragma once

#include <stdbool.h>
#include <stdint.h>

// MIN and MAX, which evaluate their arguments twice.
#include <sys/param.h>

#define UNLIKELY(condition) __builtin_expect(condition, false)

// Sample counts stick at the largest value instead of wrapping.
static inline uint64_t saturating_add(uint64_t left, uint64_t right)
{
    uint64_t sum = 0;
    return __builtin_add_overflow(left, right, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_multiply(uint64_t left, uint64_t right)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(left, right, &product) ? UINT64_MAX : product;
}

static inline void add_count(uint64_t *counter, uint64_t count)
{
    *counter = saturating_add(*counter, count);
}

// As `condition ? yes : no`, but never compiled to a jump: for a condition that a processor cannot predict.
static inline uint64_t pick_without_jump(bool condition, uint64_t yes, uint64_t no)
{
    return no ^ ((yes ^ no) & (0 - (uint64_t)condition));
}

// -1, 0 or 1.
static inline int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

// 2^64 divided by the golden ratio: a multiplier that spreads neighbouring numbers evenly.
#define GOLDEN_FACTOR UINT64_C(0x9e3779b97f4a7c15)

// A quick hash of 1 to 64 bits.
static inline uint64_t hash_to_bits(uint64_t word, unsigned bits)
{
    return word * GOLDEN_FACTOR >> (64 - bits);
}

// Spreads every bit of a word over all 64, for hashing.
static inline uint64_t mix_bits(uint64_t word)
{
    __uint128_t product = (__uint128_t)(word ^ 0x2d358dccaa6c78a5U) * GOLDEN_FACTOR;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

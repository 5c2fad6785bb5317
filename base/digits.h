// The value of a digit in a base up to 16.
#pragma once

#include <stdint.h>

// One more than a digit's value, so that every other byte has 0.
extern const uint8_t digit_ranks[UINT8_MAX + 1];

// Larger than any base for a byte that is no digit. It takes no jump: digits and letters alternate at random.
static inline unsigned digit_value(uint8_t byte)
{
    return digit_ranks[byte] - 1U;
}

// What was measured of the allocations that one call stack made: LLVM's MemInfoBlock.
#pragma once

#include "base/cursor.h"

// Fields are known by the ids that files give them, from 1.
enum {
    BLOCK_ALLOC_COUNT = 1,
    BLOCK_TOTAL_SIZE = 5,
    BLOCK_TOTAL_LIFETIME = 10,
    BLOCK_TOTAL_LIFETIME_ACCESS_DENSITY = 23,
    BLOCK_HISTOGRAM_SIZE = 26,
    BLOCK_LAST_FIELD = 27,
    BLOCK_SIZE = 144,
};

// A schema is a set of fields, with a bit for each id.
enum {
    SCHEMA_DEFAULT = 1 << BLOCK_ALLOC_COUNT | 1 << BLOCK_TOTAL_SIZE | 1 << BLOCK_TOTAL_LIFETIME |
                     1 << BLOCK_TOTAL_LIFETIME_ACCESS_DENSITY,
    SCHEMA_FULL = (2 << BLOCK_LAST_FIELD) - 2,
};

#define FOR_EACH_FIELD(id, schema) \
    for (unsigned rest_ = (schema), id = 0; rest_ && (id = (unsigned)__builtin_ctz(rest_)); rest_ &= rest_ - 1)

enum field_rule { RULE_SUM, RULE_LEAST, RULE_GREATEST };

struct block_field {
    const char *name;
    uint8_t offset, size;
    enum field_rule rule; // How two blocks combine.
};

extern const struct block_field block_fields[BLOCK_LAST_FIELD + 1];

struct heap_block {
    uint32_t schema;            // The fields that are known. The others are zero.
    uint8_t packed[BLOCK_SIZE]; // As in a raw dump.
};

static inline uint64_t block_field_limit(unsigned id)
{
    return block_fields[id].size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
}

static inline uint64_t block_get(const struct heap_block *block, unsigned id)
{
    // The last field is a wide one, so eight bytes can be read anywhere.
    uint64_t word = 0;
    memcpy(&word, block->packed + block_fields[id].offset, sizeof word);
    return word & block_field_limit(id);
}

// `value` must be within the field's limit.
static inline void block_set(struct heap_block *block, unsigned id, uint64_t value)
{
    uint8_t *place = block->packed + block_fields[id].offset;
    if (block_fields[id].size == sizeof(uint32_t))
        memcpy(place, &value, sizeof(uint32_t));
    else
        memcpy(place, &value, sizeof(uint64_t));
    block->schema |= 1U << id;
}

// Counts `block` `weight` times in `sum`. Returns the fields that stuck at their limit.
uint32_t block_add(struct heap_block *sum, const struct heap_block *block, uint64_t weight);

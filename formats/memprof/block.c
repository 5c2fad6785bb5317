#include "formats/memprof/block.h"

#include "base/numbers.h"

// CPUs and type ids have no sum. Taking the greatest keeps a merge independent of the order of its inputs.
const struct block_field block_fields[BLOCK_LAST_FIELD + 1] = {
    [1] = {"AllocCount", 0, 4, RULE_SUM},
    [2] = {"TotalAccessCount", 4, 8, RULE_SUM},
    [3] = {"MinAccessCount", 12, 8, RULE_LEAST},
    [4] = {"MaxAccessCount", 20, 8, RULE_GREATEST},
    [5] = {"TotalSize", 28, 8, RULE_SUM},
    [6] = {"MinSize", 36, 4, RULE_LEAST},
    [7] = {"MaxSize", 40, 4, RULE_GREATEST},
    [8] = {"AllocTimestamp", 44, 4, RULE_LEAST},
    [9] = {"DeallocTimestamp", 48, 4, RULE_GREATEST},
    [10] = {"TotalLifetime", 52, 8, RULE_SUM},
    [11] = {"MinLifetime", 60, 4, RULE_LEAST},
    [12] = {"MaxLifetime", 64, 4, RULE_GREATEST},
    [13] = {"AllocCpuId", 68, 4, RULE_GREATEST},
    [14] = {"DeallocCpuId", 72, 4, RULE_GREATEST},
    [15] = {"NumMigratedCpu", 76, 4, RULE_SUM},
    [16] = {"NumLifetimeOverlaps", 80, 4, RULE_SUM},
    [17] = {"NumSameAllocCpu", 84, 4, RULE_SUM},
    [18] = {"NumSameDeallocCpu", 88, 4, RULE_SUM},
    [19] = {"DataTypeId", 92, 8, RULE_GREATEST},
    [20] = {"TotalAccessDensity", 100, 8, RULE_SUM},
    [21] = {"MinAccessDensity", 108, 4, RULE_LEAST},
    [22] = {"MaxAccessDensity", 112, 4, RULE_GREATEST},
    [23] = {"TotalLifetimeAccessDensity", 116, 8, RULE_SUM},
    [24] = {"MinLifetimeAccessDensity", 124, 4, RULE_LEAST},
    [25] = {"MaxLifetimeAccessDensity", 128, 4, RULE_GREATEST},
    [26] = {"AccessHistogramSize", 132, 4, RULE_GREATEST},
    [27] = {"AccessHistogram", 136, 8, RULE_GREATEST},
};

uint32_t block_add(struct heap_block *sum, const struct heap_block *block, uint64_t weight)
{
    if (!sum->schema && weight == 1) {
        *sum = *block;
        return 0;
    }
    uint32_t saturated = 0;
    FOR_EACH_FIELD (id, block->schema) {
        uint64_t known = block_get(sum, id);
        uint64_t value = block_get(block, id);
        if (block_fields[id].rule == RULE_SUM) {
            __uint128_t total = known + (__uint128_t)value * weight;
            saturated |= (uint32_t)(total > block_field_limit(id)) << id;
            value = (uint64_t)MIN(total, block_field_limit(id));
        } else if (sum->schema >> id & 1) {
            value = block_fields[id].rule == RULE_LEAST ? MIN(known, value) : MAX(known, value);
        }
        block_set(sum, id, value);
    }
    return saturated;
}

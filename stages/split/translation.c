// Whether a branch is kept cannot be predicted, so each is stored, and the next one overwrites it if it is not.
#include "stages/split/translation.h"

#include "formats/perf/trace.h"

static struct branch *translate_each(struct mapping mapping, const uint8_t *branches, size_t count, size_t branch_size,
                                     struct branch *kept)
{
    for (size_t i = 0; i < count; i++, branches += branch_size) {
        uint64_t from = trace_word(branches, 0);
        uint64_t to = trace_word(branches, 1);
        *kept = (struct branch){translate_address(&mapping, from), translate_address(&mapping, to)};
        kept += MIN(from - mapping.start, to - mapping.start) < mapping.size;
    }
    return kept;
}

#ifdef __x86_64__

#include <immintrin.h>

// Two branches at a time. AVX2 compares only signed numbers, so both sides are moved by half the range.
__attribute__((target("avx2"))) static struct branch *translate_pairs(const struct mapping *mapping,
                                                                      const uint8_t *branches, size_t pair_count,
                                                                      size_t branch_size, struct branch *kept)
{
    enum { FIRST_ENDS = 0x3, SECOND_ENDS = 0xc };
    const uint64_t half = (uint64_t)INT64_MAX + 1;
    __m256i start = _mm256_set1_epi64x((int64_t)(mapping->start + half));
    __m256i size = _mm256_set1_epi64x((int64_t)(mapping->size + half));
    __m256i bias = _mm256_set1_epi64x((int64_t)mapping->bias);
    __m256i outside = _mm256_set1_epi64x(ADDRESS_OUTSIDE);
    for (size_t i = 0; i < pair_count; i++, branches += 2 * branch_size) {
        __m256i pair = _mm256_loadu2_m128i((const void *)(branches + branch_size), (const void *)branches);
        __m256i is_inside = _mm256_cmpgt_epi64(size, _mm256_sub_epi64(pair, start));
        __m256i own = _mm256_blendv_epi8(outside, _mm256_add_epi64(pair, bias), is_inside);
        int ends_inside = _mm256_movemask_pd(_mm256_castsi256_pd(is_inside));
        _mm_storeu_si128((void *)kept, _mm256_castsi256_si128(own));
        kept += (ends_inside & FIRST_ENDS) != 0;
        _mm_storeu_si128((void *)kept, _mm256_extracti128_si256(own, 1));
        kept += (ends_inside & SECOND_ENDS) != 0;
    }
    return kept;
}

#endif

size_t translate_branches(const struct mapping *mapping, const uint8_t *branches, size_t count, size_t branch_size,
                          struct branch *kept)
{
    struct branch *end = kept;
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        end = translate_pairs(mapping, branches, count / 2, branch_size, end);
        done = count - count % 2;
    }
#endif
    return (size_t)(translate_each(*mapping, branches + done * branch_size, count - done, branch_size, end) - kept);
}

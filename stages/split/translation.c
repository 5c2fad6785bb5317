#include "stages/split/translation.h"

#include "formats/perf/trace.h"

static bool translate_each(struct mapping mapping, const uint8_t *branches, size_t count, size_t branch_size,
                           uint64_t *ends)
{
    bool touches = false;
    for (size_t i = 0; i < count; i++, branches += branch_size) {
        for (size_t end = 0; end < 2; end++) {
            touches |= mapping_holds(&mapping, trace_word(branches, end));
            *ends++ = translate_address(&mapping, trace_word(branches, end));
        }
    }
    return touches;
}

#ifdef __x86_64__

#include <immintrin.h>

// Two branches at a time. AVX2 compares only signed numbers, so both sides are moved by half the range.
__attribute__((target("avx2"))) static bool translate_pairs(const struct mapping *mapping, const uint8_t *branches,
                                                            size_t pair_count, size_t branch_size, uint64_t *ends)
{
    const uint64_t half = (uint64_t)INT64_MAX + 1;
    __m256i start = _mm256_set1_epi64x((int64_t)(mapping->start + half));
    __m256i size = _mm256_set1_epi64x((int64_t)(mapping->size + half));
    __m256i bias = _mm256_set1_epi64x((int64_t)mapping->bias);
    __m256i outside = _mm256_set1_epi64x(ADDRESS_OUTSIDE);
    __m256i touches = _mm256_setzero_si256();
    for (size_t i = 0; i < pair_count; i++, branches += 2 * branch_size, ends += 4) {
        __m256i pair = _mm256_loadu2_m128i((const void *)(branches + branch_size), (const void *)branches);
        __m256i is_inside = _mm256_cmpgt_epi64(size, _mm256_sub_epi64(pair, start));
        touches = _mm256_or_si256(touches, is_inside);
        _mm256_storeu_si256((void *)ends, _mm256_blendv_epi8(outside, _mm256_add_epi64(pair, bias), is_inside));
    }
    return !_mm256_testz_si256(touches, touches);
}

#endif

bool translate_branches(const struct mapping *mapping, const uint8_t *branches, size_t count, size_t branch_size,
                        uint64_t *ends)
{
    size_t done = 0;
    bool touches = false;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        touches = translate_pairs(mapping, branches, count / 2, branch_size, ends);
        done = count - count % 2;
    }
#endif
    return translate_each(*mapping, branches + done * branch_size, count - done, branch_size, ends + 2 * done) ||
           touches;
}

// The AVX2 scanner of perf script text. A line is read in two passes: the first finds where its
// words start, so that in the second no entry has to wait for the length of the one before it.
#include "formats/perf/script_scan.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum { LANE = 16, VECTOR = 32, BLOCK = 64, WORDS_AHEAD = 3, LOW_DIGIT_FIRST = 0x1001 };

// 16 bytes from `REVERSAL + LANE - n` reverse the first n bytes of a lane and clear the others.
static const int8_t REVERSAL[2 * LANE] = {15, 14, 13, 12, 11, 10, 9,  8,  7,  6,  5,  4,  3,  2,  1,  0,
                                          -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

AVX2 static inline __m128i load_lane(const void *at)
{
    return _mm_loadu_si128(at);
}

AVX2 static inline __m256i load_vector(const void *at)
{
    return _mm256_loadu_si256(at);
}

AVX2 static inline uint32_t find_byte(__m256i text, char byte)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(text, _mm256_set1_epi8(byte)));
}

AVX2 static inline uint64_t find_in_block(const char *at, char byte)
{
    return find_byte(load_vector(at), byte) | (uint64_t)find_byte(load_vector(at + VECTOR), byte) << VECTOR;
}

AVX2 static inline uint64_t find_blanks(const char *at)
{
    __m256i space = _mm256_set1_epi8(' ');
    return find_byte(_mm256_max_epu8(load_vector(at), space), ' ') |
           (uint64_t)find_byte(_mm256_max_epu8(load_vector(at + VECTOR), space), ' ') << VECTOR;
}

// Every byte that may end an address sorts before '0'.
AVX2 static inline size_t count_digits(__m128i text)
{
    uint32_t ends = (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(text, _mm_set1_epi8('0')));
    return _tzcnt_u32(ends | 1U << LANE);
}

// Converts two lanes of digits, the lowest first and padded with bytes before '0', to two numbers.
// Bits are set in `faults` if a byte is not a digit in lower case.
AVX2 static inline __m128i convert_digits(__m256i text, __m256i *faults)
{
    text = _mm256_max_epu8(text, _mm256_set1_epi8('0'));
    __m256i letters = _mm256_cmpgt_epi8(text, _mm256_set1_epi8('9'));
    __m256i values = _mm256_sub_epi8(_mm256_sub_epi8(text, _mm256_set1_epi8('0')),
                                     _mm256_and_si256(letters, _mm256_set1_epi8('a' - '9' - 1)));
    __m256i alphabet = _mm256_broadcastsi128_si256(load_lane("0123456789abcdef"));
    __m256i spelled = _mm256_shuffle_epi8(alphabet, values);
    *faults = _mm256_or_si256(*faults, _mm256_xor_si256(spelled, text));
    __m256i bytes = _mm256_maddubs_epi16(values, _mm256_set1_epi16(LOW_DIGIT_FIRST));
    return _mm_packus_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
}

struct word_index {
    uint32_t starts[SCRIPT_SCAN_CAPACITY + BLOCK]; // Followed by the line's length.
    size_t count;
};

// Finds the words of a line, taking `(file)` as part of the word before it. Returns false if there
// are too many.
AVX2 static inline bool index_words(const char *line, struct word_index *index)
{
    size_t count = 0;
    uint64_t after_space = 1;
    for (uint32_t offset = 0; count < SCRIPT_SCAN_CAPACITY; offset += BLOCK) {
        const char *block = line + offset;
        uint64_t spaces = find_blanks(block);
        uint64_t newlines = find_in_block(block, '\n');
        uint64_t starts = (spaces << 1 | after_space) & ~spaces & ~find_in_block(block, '(');
        after_space = spaces >> (BLOCK - 1);
        starts = _bzhi_u64(starts, (uint32_t)_tzcnt_u64(newlines));
        uint32_t *next = index->starts + count;
        count += (size_t)_mm_popcnt_u64(starts);
        // Writing a few starts whether they exist or not spares a branch that cannot be predicted.
        for (int i = 0; i < WORDS_AHEAD; i++, starts = _blsr_u64(starts))
            *next++ = offset + (uint32_t)_tzcnt_u64(starts);
        for (; starts; starts = _blsr_u64(starts))
            *next++ = offset + (uint32_t)_tzcnt_u64(starts);
        if (newlines) {
            index->starts[count] = offset + (uint32_t)_tzcnt_u64(newlines);
            index->count = count;
            return count <= SCRIPT_SCAN_CAPACITY;
        }
    }
    return false;
}

// Skips the `(file)` after an address and returns the '/' that follows it before `limit`, or null.
AVX2 static inline const char *skip_file(const char *at, const char *limit)
{
    if (at[at[0] == ' '] != '(')
        return NULL;
    for (; at < limit; at += BLOCK) {
        uint64_t closings = find_in_block(at, ')') & find_in_block(at + 1, '/');
        if (closings) {
            at += _tzcnt_u64(closings) + 1;
            return at < limit ? at : NULL;
        }
    }
    return NULL;
}

AVX2 static inline bool scan_entry(const char *at, const char *limit, uint64_t *ends, __m256i *faults)
{
    __m128i source = load_lane(at + 2);
    size_t source_digits = count_digits(source);
    const char *middle = at + 2 + source_digits;
    if (memcmp(at, "0x", 2) != 0 || source_digits == 0)
        return false;
    if (*middle != '/' && !(middle = skip_file(middle, limit)))
        return false;
    __m128i target = load_lane(middle + 3);
    size_t target_digits = count_digits(target);
    const char *flags = middle + 3 + target_digits;
    if (memcmp(middle + 1, "0x", 2) != 0 || target_digits == 0)
        return false;
    if (*flags != '/' && !skip_file(flags, limit))
        return false;
    __m256i order =
        _mm256_set_m128i(load_lane(REVERSAL + LANE - target_digits), load_lane(REVERSAL + LANE - source_digits));
    __m256i digits = _mm256_shuffle_epi8(_mm256_set_m128i(target, source), order);
    _mm_storeu_si128((void *)ends, convert_digits(digits, faults));
    return true;
}

AVX2 struct scanned_line script_scan_branches_avx2(const char *line, const char *text_end, uint64_t *ends)
{
    struct word_index index;
    if (!index_words(line, &index))
        return script_scanner_portable()->branches(line, text_end, ends);
    const uint32_t *first = index.starts;
    const uint32_t *last = index.starts + index.count;
    while (first < last && memcmp(line + *first, "0x", 2) != 0)
        first++;
    __m256i faults = _mm256_setzero_si256();
    const uint32_t *word = first;
    for (; word < last && scan_entry(line + word[0], line + word[1], ends, &faults); word++)
        ends += 2;
    if (word == first || !_mm256_testz_si256(faults, faults))
        return (struct scanned_line){.end = line + *last, .rest = line};
    return (struct scanned_line){line + *last, line + *first, line + *word, (size_t)(word - first)};
}

AVX2 size_t script_scan_frames_avx2(const char *line, const char *text_end, uint64_t *frames)
{
    size_t count = 0;
    for (; count < SCRIPT_SCAN_CAPACITY && text_end - line >= SCRIPT_FRAME_LINE_SIZE && line[0] == '\t' &&
           line[SCRIPT_FRAME_LINE_SIZE - 1] == '\n';
         line += SCRIPT_FRAME_LINE_SIZE) {
        __m128i text = load_lane(line + 1);
        uint32_t spaces = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(text, _mm_set1_epi8(' ')));
        uint32_t others = (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(text, _mm_set1_epi8('0')));
        __m128i digits = _mm_shuffle_epi8(text, load_lane(REVERSAL));
        __m256i faults = _mm256_setzero_si256();
        __m128i numbers = convert_digits(_mm256_broadcastsi128_si256(digits), &faults);
        bool right_aligned = (spaces & (spaces + 1)) == 0 && spaces != UINT16_MAX;
        if (!right_aligned || others != spaces || !_mm256_testz_si256(faults, faults))
            break;
        frames[count++] = (uint64_t)_mm_cvtsi128_si64(numbers);
    }
    return count;
}

#endif

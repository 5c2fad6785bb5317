// The AVX-512 scanner, for lines that end in branches between user addresses, without the dso column. One pass finds
// each `x`; a second checks and converts the 16 bytes around them, eight addresses at a time. Other lines go to AVX2.
#include "formats/perf/script_scan.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512cd,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

enum {
    BLOCK = 64,
    MOST_IN_BLOCK = 16,
    AT_ONCE = 8,
    MOST_ADDRESSES = 2 * SCRIPT_SCAN_CAPACITY - AT_ONCE,
    DIGIT_BITS = 4,
    BEFORE_X = 2, // The separator and the `0`.
};

#define FOUR(first, step) (first), (first) + (step), (first) + 2 * (step), (first) + 3 * (step)
#define EIGHT(first, step) FOUR(first, step), FOUR((first) + 4 * (step), step)
#define SIXTEEN(first, step) EIGHT(first, step), EIGHT((first) + 8 * (step), step)
#define EACH_ADDRESS(pick) pick(0), pick(16), pick(32), pick(48), pick(64), pick(80), pick(96), pick(112)

static const uint8_t POSITIONS[BLOCK] = {SIXTEEN(0, 1), SIXTEEN(16, 1), SIXTEEN(32, 1), SIXTEEN(48, 1)};

// An address becomes two words: of the characters for the upper and for the lower half of each byte, the first digit
// highest. Below the 13 characters after the `x` come the `x`, which ends any number, the separator and the `0`.
#define UPPER(at) (at), FOUR((at) + 15, -2), (at) + 7, (at) + 5, (at) + 3
#define LOWER(at) (at) + 1, (at) + 2, FOUR((at) + 14, -2), (at) + 6, (at) + 4
static const uint8_t UPPER_HALVES[BLOCK] = {EACH_ADDRESS(UPPER)};
static const uint8_t LOWER_HALVES[BLOCK] = {EACH_ADDRESS(LOWER)};

// For each ASCII character: its value as a digit, or in the upper half whether it may end an address.
enum { OTHER = 0x80, ENDING = 0xc0 };
#define LETTERS OTHER, FOUR(10, 1), 14, 15, OTHER, EIGHT(OTHER, 0), SIXTEEN(OTHER, 0)
static const uint8_t MEANINGS[2 * BLOCK] = {
    SIXTEEN(ENDING, 0),
    SIXTEEN(ENDING, 0),
    ENDING,
    EIGHT(OTHER, 0),
    FOUR(OTHER, 0),
    OTHER,
    OTHER,
    ENDING,
    EIGHT(0, 1),
    8,
    9,
    FOUR(OTHER, 0),
    OTHER,
    OTHER,
    LETTERS,
    LETTERS,
};

AVX512 static inline uint64_t find_byte(__m512i text, char byte)
{
    return _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(byte));
}

// The bytes that follow a blank. `carry` is whether the block before ended in one.
AVX512 static inline uint64_t find_word_starts(__m512i text, uint64_t *carry)
{
    uint64_t blanks = _mm512_cmple_epu8_mask(text, _mm512_set1_epi8(' '));
    uint64_t starts = (blanks << 1 | *carry) & ~blanks;
    *carry = blanks >> (BLOCK - 1);
    return starts;
}

// The first word that starts with `0x`, or else the end of the line.
AVX512 static inline const char *find_first_entry(const char *line)
{
    for (uint64_t carry = 1;; line += BLOCK) {
        __m512i text = _mm512_loadu_si512(line);
        uint64_t entries =
            find_word_starts(text, &carry) & find_byte(text, '0') & find_byte(_mm512_loadu_si512(line + 1), 'x');
        uint64_t found = entries | find_byte(text, '\n');
        if (found)
            return line + _tzcnt_u64(found);
    }
}

struct address_index {
    uint16_t places[MOST_ADDRESSES + 2 * MOST_IN_BLOCK]; // Of each `x`.
    size_t count;
    const char *line_end;
};

// False unless the line is ASCII, and has two addresses for each word.
AVX512 static inline bool index_addresses(const char *first, struct address_index *index)
{
    size_t count = 0;
    size_t words = 0;
    uint64_t carry = 1;
    __m512i all_bits = _mm512_setzero_si512();
    __m256i offsets = _mm256_setzero_si256();
    for (size_t offset = 0; offset <= UINT16_MAX - BLOCK && count <= MOST_ADDRESSES; offset += BLOCK) {
        __m512i text = _mm512_loadu_si512(first + offset);
        uint64_t marks = find_byte(text, 'x');
        uint64_t newlines = find_byte(text, '\n');
        uint64_t in_line = _blsmsk_u64(newlines);
        __m128i places = _mm512_castsi512_si128(_mm512_maskz_compress_epi8(marks, _mm512_loadu_si512(POSITIONS)));
        _mm256_storeu_si256((void *)(index->places + count), _mm256_add_epi16(_mm256_cvtepu8_epi16(places), offsets));
        offsets = _mm256_add_epi16(offsets, _mm256_set1_epi16(BLOCK));
        all_bits = _mm512_or_si512(all_bits, text);
        size_t found = (size_t)_mm_popcnt_u64(marks & in_line);
        if (found > MOST_IN_BLOCK)
            return false;
        count += found;
        words += (size_t)_mm_popcnt_u64(find_word_starts(text, &carry) & in_line);
        if (newlines) {
            index->count = count;
            index->line_end = first + offset + _tzcnt_u64(newlines);
            return count == 2 * words && count <= MOST_ADDRESSES && !_mm512_movepi8_mask(all_bits);
        }
    }
    return false;
}

AVX512 static inline __m512i load_four(const char *base, const uint16_t *places)
{
    __m256i low = _mm256_loadu2_m128i((const void *)(base + places[1]), (const void *)(base + places[0]));
    __m256i high = _mm256_loadu2_m128i((const void *)(base + places[3]), (const void *)(base + places[2]));
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

AVX512 static inline __m512i meanings_of(__m512i text)
{
    return _mm512_permutex2var_epi8(_mm512_loadu_si512(MEANINGS), text, _mm512_loadu_si512(MEANINGS + BLOCK));
}

AVX512 static inline __m512i join_halves(__m512i upper, __m512i lower)
{
    enum { FIRST_SELECTS = 0xca, LOWER_HALF = 0x0f };
    return _mm512_ternarylogic_epi64(_mm512_set1_epi8(LOWER_HALF), lower, upper, FIRST_SELECTS);
}

// Converts four branches. Returns false unless each is ` 0xSOURCE/0xTARGET`, before a `/` or a blank.
AVX512 static inline bool convert_eight(const char *first, const uint16_t *places, uint64_t *addresses)
{
    enum { WORD_BITS = 64, TO_NEXT_X = 3 };
    const uint64_t lowest_bytes = 0x0101010101010101;
    const __mmask8 sources = 0x55;
    __m512i early = load_four(first - BEFORE_X, places);
    __m512i late = load_four(first - BEFORE_X, places + AT_ONCE / 2);
    __m512i upper_text = _mm512_permutex2var_epi8(early, _mm512_loadu_si512(UPPER_HALVES), late);
    __m512i lower_text = _mm512_permutex2var_epi8(early, _mm512_loadu_si512(LOWER_HALVES), late);
    __m512i upper = meanings_of(upper_text);
    __m512i lower = meanings_of(lower_text);
    __m512i digits = join_halves(_mm512_slli_epi64(upper, DIGIT_BITS), lower);
    __m512i stops = join_halves(upper, _mm512_srli_epi64(lower, DIGIT_BITS));
    __m512i bits = _mm512_lzcnt_epi64(stops);
    _mm512_storeu_si512(addresses, _mm512_srlv_epi64(digits, _mm512_sub_epi64(_mm512_set1_epi64(WORD_BITS), bits)));

    __m512i separators = _mm512_set4_epi64('/', ' ', '/', ' ');
    uint64_t wrong_prefixes = _mm512_mask_cmpneq_epi8_mask(lowest_bytes, upper_text, separators) |
                              _mm512_mask_cmpneq_epi8_mask(lowest_bytes, lower_text, _mm512_set1_epi8('0'));
    __m512i pairs = _mm512_cvtepu16_epi64(_mm_loadu_si128((const void *)places));
    __m512i distances = _mm512_sub_epi64(_mm512_bsrli_epi128(pairs, sizeof(uint64_t)), pairs);
    __m512i expected = _mm512_add_epi64(_mm512_srli_epi64(bits, 2), _mm512_set1_epi64(TO_NEXT_X));
    __m512i ending_bit = _mm512_set1_epi64(INT64_C(1) << (WORD_BITS - 2));
    __mmask8 whole =
        _mm512_mask_test_epi64_mask(_mm512_test_epi64_mask(bits, bits), _mm512_sllv_epi64(stops, bits), ending_bit);
    return !(wrong_prefixes | _mm512_mask_cmpneq_epi64_mask(sources, distances, expected) | (uint8_t)~whole);
}

AVX512 struct scanned_line script_scan_branches_avx512(const char *line, const char *text_end, uint64_t *addresses)
{
    const char *first = find_first_entry(line);
    if (*first == '\n')
        return (struct scanned_line){.end = first, .rest = line};
    struct address_index index;
    if (first == line || find_byte(_mm512_loadu_si512(first), '(') || !index_addresses(first, &index))
        return script_scan_branches_avx2(line, text_end, addresses);
    // The last round is filled up with the first branch.
    int32_t first_places = 0;
    memcpy(&first_places, index.places, sizeof first_places);
    _mm_storeu_si128((void *)(index.places + index.count), _mm_set1_epi32(first_places));
    for (size_t done = 0; done < index.count; done += AT_ONCE)
        if (!convert_eight(first, index.places + done, addresses + done))
            return script_scan_branches_avx2(line, text_end, addresses);
    return (struct scanned_line){index.line_end, first, index.line_end, index.count / 2};
}

#endif

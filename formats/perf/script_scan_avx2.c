// The AVX2 scanner of perf script text. A line is read in two passes: the first finds where its entries start, so that
// in the second no entry has to wait for the length of the one before it.
#include "formats/perf/script_scan.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#include "base/numbers.h"

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define INLINE __attribute__((always_inline)) static inline

enum { LANE = 16, VECTOR = 32, BLOCK = 64, LOW_DIGIT_FIRST = 0x1001, PREFIX = sizeof "0x" - 1 };
enum { MOST_PLACES = 2 * SCRIPT_SCAN_CAPACITY, WORDS_IN_BLOCK = 3, FILES_IN_BLOCK = 2 };

// 16 bytes from `REVERSAL + LANE - n` reverse the first n bytes of a lane and clear the others.
static const int8_t REVERSAL[2 * LANE] = {15, 14, 13, 12, 11, 10, 9,  8,  7,  6,  5,  4,  3,  2,  1,  0,
                                          -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

AVX2 static inline __m128i load_lane(const void *at)
{
    return _mm_loadu_si128(at);
}

AVX2 static inline __m256i load_lanes(const void *first, const void *second)
{
    return _mm256_loadu2_m128i(second, first);
}

AVX2 static inline __m256i load_vector(const void *at)
{
    return _mm256_loadu_si256(at);
}

AVX2 static inline __m256i equals(__m256i text, char byte)
{
    return _mm256_cmpeq_epi8(text, _mm256_set1_epi8(byte));
}

AVX2 static inline uint64_t bits_of(__m256i matches)
{
    return (uint32_t)_mm256_movemask_epi8(matches);
}

AVX2 static inline bool is_zero(__m256i bytes)
{
    return _mm256_testz_si256(bytes, bytes);
}

// The value of each byte as a digit. `faults` gets bits in those bytes that are no digit in lower case.
AVX2 static inline __m256i digit_values(__m256i text, __m256i *faults)
{
    enum { VALUE_OF_A = 10 };
    __m256i values = _mm256_min_epu8(_mm256_subs_epu8(text, _mm256_set1_epi8('0')),
                                     _mm256_sub_epi8(text, _mm256_set1_epi8('a' - VALUE_OF_A)));
    __m256i spelled = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_lane("0123456789abcdef")), values);
    *faults = _mm256_xor_si256(spelled, text);
    return values;
}

// Two numbers from two lanes of digit values, the lowest first.
AVX2 static inline __m128i join_digits(__m256i values)
{
    __m256i bytes = _mm256_maddubs_epi16(values, _mm256_set1_epi16(LOW_DIGIT_FIRST));
    return _mm_packus_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
}

// The bytes that follow a space and start a word. `(file)` starts none; `(` and a space differ in one bit.
AVX2 static inline uint64_t find_words(const char *at)
{
    __m256i starts_none = equals(_mm256_or_si256(load_vector(at), _mm256_set1_epi8(' ' ^ '(')), '(');
    return bits_of(_mm256_andnot_si256(starts_none, equals(load_vector(at - 1), ' ')));
}

AVX2 static inline uint64_t find_prefixes(const char *at)
{
    return bits_of(_mm256_and_si256(equals(load_vector(at), '0'), equals(load_vector(at + 1), 'x')));
}

AVX2 static inline uint64_t find_controls(__m256i text)
{
    return bits_of(equals(_mm256_max_epu8(text, _mm256_set1_epi8(' ' - 1)), ' ' - 1));
}

// Of the address that starts there, up to the first byte that sorts before '0', as all do that may end one.
AVX2 static inline size_t count_digits(const char *address)
{
    uint32_t ends = (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(load_lane(address + PREFIX), _mm_set1_epi8('0')));
    return _tzcnt_u32(ends | 1U << LANE);
}

// Or else the first control character. The second word of the event `raw 0x20c4:u` is no entry.
AVX2 static inline const char *find_first_entry(const char *line)
{
    for (const char *at = line;; at += VECTOR) {
        for (uint64_t found = find_prefixes(at) | find_controls(load_vector(at)); found; found &= found - 1) {
            const char *word = at + _tzcnt_u64(found);
            if (*word != '0')
                return word;
            const char *after = word + PREFIX + count_digits(word);
            if ((word == line || word[-1] == ' ') && (*after == '/' || script_opens_file(after)))
                return word;
        }
    }
}

// Places in a line, as offsets from its first entry.
struct line_index {
    uint32_t places[MOST_PLACES + BLOCK]; // Followed by that of the first control character.
    size_t count;
};

// Writing a few places whether they exist or not spares a branch that cannot be predicted.
AVX2 INLINE uint32_t *put_places(uint32_t *places, uint32_t offset, uint64_t marks, int usual_most)
{
    uint32_t *end = places + _mm_popcnt_u64(marks);
#pragma GCC unroll 3
    for (int i = 0; i < usual_most; i++, marks &= marks - 1)
        *places++ = offset + (uint32_t)_tzcnt_u64(marks);
    for (; UNLIKELY(marks != 0); marks &= marks - 1)
        *places++ = offset + (uint32_t)_tzcnt_u64(marks);
    return end;
}

// Notes the first entry, and what `find` marks after its start. Returns false if there are more than `most`.
AVX2 INLINE bool index_line(const char *first, uint64_t (*find)(const char *), int usual_most, size_t most,
                            struct line_index *index)
{
    index->places[0] = 0;
    uint32_t *next = index->places + 1;
    for (uint32_t offset = 1; next <= index->places + most; offset += BLOCK) {
        const char *block = first + offset;
        __m256i early = load_vector(block);
        __m256i late = load_vector(block + VECTOR);
        uint64_t marks = find(block) | find(block + VECTOR) << VECTOR;
        if (find_controls(_mm256_min_epu8(early, late))) {
            uint32_t length = (uint32_t)_tzcnt_u64(find_controls(early) | find_controls(late) << VECTOR);
            next = put_places(next, offset, _bzhi_u64(marks, length), usual_most);
            *next = offset + length;
            index->count = (size_t)(next - index->places);
            return index->count <= most;
        }
        next = put_places(next, offset, marks, usual_most);
    }
    return false;
}

static inline bool is_bare_address(const char *at, size_t digits)
{
    return memcmp(at, "0x", PREFIX) == 0 && at[PREFIX + digits] == '/';
}

// The digits are not checked.
INLINE bool is_entry(const char *source, size_t source_digits, const char *target, size_t target_digits, bool has_files)
{
    if (!has_files)
        return is_bare_address(source, source_digits) && is_bare_address(target, target_digits);
    return source[-1] == ' ' && script_opens_file(source + PREFIX + source_digits) &&
           memcmp(target - 2, ")/", 2) == 0 && script_opens_file(target + PREFIX + target_digits);
}

// Addresses in a row are nearly always of one width, so this measures only the entry that it starts with. Returns the
// first that it did not read.
AVX2 INLINE size_t scan_equal_entries(const char *first, const struct line_index *index, bool has_files, size_t entry,
                                      uint64_t *ends)
{
    size_t stride = has_files ? 2 : 1;
    const uint32_t *place = index->places + entry * stride;
    size_t source_digits = count_digits(first + place[0]);
    size_t to_target = PREFIX + source_digits + 1;
    size_t target_digits = count_digits(first + (has_files ? place[1] : place[0] + to_target));
    if (!source_digits || !target_digits)
        return entry;
    __m256i order = load_lanes(REVERSAL + LANE - source_digits, REVERSAL + LANE - target_digits);
    __m256i are_digits = _mm256_cmpgt_epi8(order, _mm256_set1_epi8(-1));
    for (size_t count = index->count / stride; entry < count; entry++, place += stride) {
        const char *source = first + place[0];
        const char *target = has_files ? first + place[1] : source + to_target;
        __m256i faults;
        __m256i values = digit_values(load_lanes(source + PREFIX, target + PREFIX), &faults);
        if (!is_entry(source, source_digits, target, target_digits, has_files) ||
            !_mm256_testz_si256(faults, are_digits))
            break;
        _mm_storeu_si128((void *)(ends + 2 * entry), join_digits(_mm256_shuffle_epi8(values, order)));
    }
    return entry;
}

// The index is of words or, since a path may hold spaces, with the dso column of addresses.
AVX2 INLINE void scan_entries(struct scanned_line *line, bool has_files, uint64_t *ends)
{
    struct line_index index;
    size_t stride = has_files ? 2 : 1;
    if (!index_line(line->first, has_files ? find_prefixes : find_words, has_files ? FILES_IN_BLOCK : WORDS_IN_BLOCK,
                    stride * SCRIPT_SCAN_CAPACITY, &index))
        return;
    size_t done = 0;
    for (size_t before = SIZE_MAX; done != before && done < index.count / stride;) {
        before = done;
        done = scan_equal_entries(line->first, &index, has_files, done, ends);
    }
    // What stopped the scan may be within the last entry's path.
    if (has_files && done && line->first[index.places[done * stride]] != '\n')
        done--;
    line->count = done;
    line->rest = line->first + index.places[done * stride];
    line->end = line->first + index.places[index.count];
}

AVX2 struct scanned_line script_scan_branches_avx2(const char *line, const char *text_end, uint64_t *ends)
{
    const char *first = find_first_entry(line);
    struct scanned_line scanned = {first, first, first, 0};
    if (*first == '0' && is_bare_address(first, count_digits(first)))
        scan_entries(&scanned, false, ends);
    else if (*first == '0' && first > line)
        scan_entries(&scanned, true, ends);
    if (*scanned.end != '\n')
        scanned.end = memchr(scanned.end, '\n', (size_t)(text_end - scanned.end));
    return scanned;
}

AVX2 size_t script_scan_frames_avx2(const char *line, const char *text_end, uint64_t *frames)
{
    size_t count = 0;
    for (; count < SCRIPT_SCAN_CAPACITY && text_end - line >= SCRIPT_FRAME_LINE_SIZE && line[0] == '\t' &&
           line[SCRIPT_FRAME_LINE_SIZE - 1] == '\n';
         line += SCRIPT_FRAME_LINE_SIZE) {
        __m256i text = _mm256_broadcastsi128_si256(load_lane(line + 1));
        __m256i is_space = equals(text, ' ');
        uint16_t spaces = (uint16_t)bits_of(is_space);
        __m256i faults;
        __m256i values = _mm256_andnot_si256(is_space, digit_values(text, &faults));
        bool is_right_aligned = (spaces & (spaces + 1)) == 0 && spaces != UINT16_MAX;
        if (!is_right_aligned || !is_zero(_mm256_andnot_si256(is_space, faults)))
            break;
        __m256i order = _mm256_broadcastsi128_si256(load_lane(REVERSAL));
        frames[count++] = (uint64_t)_mm_cvtsi128_si64(join_digits(_mm256_shuffle_epi8(values, order)));
    }
    return count;
}

#endif

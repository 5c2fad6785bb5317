#include "formats/perf/script_scan.h"

#include <string.h>

enum { MAX_DIGITS = 16, BITS_PER_DIGIT = 4 };

// A digit's value plus one, so that every other byte is 0.
static const uint8_t DIGITS[UINT8_MAX + 1] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

const char *script_scan_hex(const char *at, uint64_t *value)
{
    const char *start = at;
    uint64_t number = 0;
    for (unsigned digit = 0; (digit = DIGITS[(uint8_t)*at]) != 0; at++)
        number = number << BITS_PER_DIGIT | (digit - 1);
    *value = number;
    return at == start || at - start > MAX_DIGITS ? NULL : at;
}

// Reads `0x1f`, `0x1f(file)` or, as newer versions of perf print it, `0x1f (file)`.
static const char *scan_branch_end(const char *at, const char *line_end, uint64_t *address)
{
    if (at[0] != '0' || at[1] != 'x')
        return NULL;
    at = script_scan_hex(at + 2, address);
    if (!at || at[at[0] == ' '] != '(')
        return at;
    const char *closing = memmem(at, (size_t)(line_end - at), ")/", 2);
    return closing ? closing + 1 : line_end;
}

const char *script_scan_branch(const char *at, const char *line_end, uint64_t ends[2])
{
    at = scan_branch_end(at, line_end, &ends[0]);
    if (!at || *at != '/')
        return NULL;
    at = scan_branch_end(at + 1, line_end, &ends[1]);
    if (!at || (*at != '/' && !script_is_blank(*at)))
        return NULL;
    while (!script_is_blank(*at))
        at++;
    return at;
}

// NOLINTBEGIN(readability-non-const-parameter): the signatures are those of struct script_scanner.
static struct scanned_line find_line_end(const char *line, const char *text_end, uint64_t *ends)
{
    (void)ends;
    return (struct scanned_line){.end = memchr(line, '\n', (size_t)(text_end - line)), .rest = line};
}

static size_t take_no_frames(const char *line, const char *text_end, uint64_t *frames)
{
    (void)line, (void)text_end, (void)frames;
    return 0;
}
// NOLINTEND(readability-non-const-parameter)

static const struct script_scanner PORTABLE = {find_line_end, take_no_frames};

const struct script_scanner *script_scanner_portable(void)
{
    return &PORTABLE;
}

const struct script_scanner *const *script_scanners(void)
{
#ifdef __x86_64__
    static const struct script_scanner avx512 = {script_scan_branches_avx512, script_scan_frames_avx2};
    static const struct script_scanner avx2 = {script_scan_branches_avx2, script_scan_frames_avx2};
    static const struct script_scanner *const all[] = {&avx512, &avx2, &PORTABLE, NULL};
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
    return all + !has_avx512 + !has_avx2;
#else
    static const struct script_scanner *const all[] = {&PORTABLE, NULL};
    return all;
#endif
}

#include "formats/perf/script_scan.h"

#include <string.h>

#include "base/digits.h"

enum { MAX_DIGITS = 16, BITS_PER_DIGIT = 4, HEXADECIMAL = 16 };

const char *script_scan_hex(const char *at, uint64_t *value)
{
    const char *start = at;
    uint64_t number = 0;
    for (unsigned digit = 0; (digit = digit_value((uint8_t)*at)) < HEXADECIMAL; at++)
        number = number << BITS_PER_DIGIT | digit;
    *value = number;
    return at == start || at - start > MAX_DIGITS ? NULL : at;
}

static const char *scan_address(const char *at, uint64_t *address)
{
    return at[0] == '0' && at[1] == 'x' ? script_scan_hex(at + 2, address) : NULL;
}

// A path may hold anything, so it reaches to the next `0x` after a blank or, before a target, after `)/`.
static const char *skip_file(const char *at, const char *line_end, bool before_target)
{
    for (at++; (at = memchr(at, 'x', (size_t)(line_end - at))); at++)
        if (at[-1] == '0' && (script_is_blank(at[-2]) || (before_target && at[-2] == '/' && at[-3] == ')')))
            return at - 2;
    return line_end;
}

const char *script_scan_branch(const char *at, const char *line_end, uint64_t ends[2])
{
    at = scan_address(at, &ends[0]);
    if (at && script_opens_file(at))
        at = skip_file(at, line_end, true);
    at = at && *at == '/' ? scan_address(at + 1, &ends[1]) : NULL;
    if (at && script_opens_file(at))
        return skip_file(at, line_end, false);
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

const struct script_scanner *script_scanner_fastest(void)
{
#ifdef __x86_64__
    static const struct script_scanner avx2 = {script_scan_branches_avx2, script_scan_frames_avx2};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        return &avx2;
#endif
    return &PORTABLE;
}

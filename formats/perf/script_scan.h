// The inner loops of reading perf script text: hexadecimal addresses, branch entries and call-chain
// lines. The portable functions define the syntax. A vector scanner takes the common spellings
// several times faster, and leaves to the portable functions whatever it is unsure of.
//
// Every function reads a line that ends in '\n' and is followed by SCRIPT_PADDING readable bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SCRIPT_PADDING = 128,
    SCRIPT_SCAN_CAPACITY = 256, // The most entries or frames that one call of a scanner yields.
};

static inline bool script_is_blank(char character)
{
    return (unsigned char)character <= ' ';
}

// Reads 1 to 16 hexadecimal digits and returns their end, or null.
const char *script_scan_hex(const char *at, uint64_t *value);

// After an address, the dso column puts `(file)` or, in newer versions of perf, ` (file)`.
static inline bool script_opens_file(const char *at)
{
    return at[0] == '(' || (at[0] == ' ' && at[1] == '(');
}

// Reads an entry such as `0x1f/0x2e/P/-/-/4`, with or without files, into `ends` (source, target). Returns its end,
// or null.
const char *script_scan_branch(const char *at, const char *line_end, uint64_t ends[2]);

struct scanned_line {
    const char *end;   // The '\n'.
    const char *first; // The first entry, if `count` is not 0.
    const char *rest;  // Where the portable functions have to go on.
    size_t count;
};

struct script_scanner {
    // Reads leading branch entries of a line into `ends`, two words each.
    struct scanned_line (*branches)(const char *line, const char *text_end, uint64_t *ends);
    // Reads leading lines that are a tab and a bare address, and returns how many. Each of them is
    // SCRIPT_FRAME_LINE_SIZE bytes long.
    size_t (*frames)(const char *line, const char *text_end, uint64_t *frames);
};

enum { SCRIPT_FRAME_LINE_SIZE = 18 };

// Leaves everything to the portable functions.
const struct script_scanner *script_scanner_portable(void);

// The fastest that this processor can run.
const struct script_scanner *script_scanner_fastest(void);

#ifdef __x86_64__
struct scanned_line script_scan_branches_avx2(const char *line, const char *text_end, uint64_t *ends);
size_t script_scan_frames_avx2(const char *line, const char *text_end, uint64_t *frames);
#endif

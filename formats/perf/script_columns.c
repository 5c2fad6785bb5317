#include "formats/perf/script_lines.h"

// perf pads a pid to 5 or 7 characters, a period to 10 and an address to 16.
enum { PID_WIDTH = 5, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, DECIMAL = 10, MAX_COUNT_DIGITS = 19 };

struct word {
    const char *start, *end;
    size_t width; // With the blanks before it, but for the one that ends the word before.
};

static inline bool next_word(struct word *word, const char *end)
{
    const char *field = word->start == word->end ? word->end : word->end + 1;
    const char *at = word->end;
    while (at < end && script_is_blank(*at))
        at++;
    word->start = at;
    while (at < end && !script_is_blank(*at))
        at++;
    word->end = at;
    word->width = (size_t)(at - field);
    return word->start < end;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *read_decimal(const char *at, uint64_t *value)
{
    for (*value = 0; is_digit(*at); at++)
        *value = *value * DECIMAL + (uint64_t)(*at - '0');
    return at;
}

static bool is_hexadecimal(struct word word, uint64_t *value)
{
    return script_scan_hex(word.start, value) == word.end;
}

// `1234.567890:`
static bool is_time(struct word word, bool *is_zero)
{
    uint64_t seconds = 0;
    uint64_t fraction = 0;
    if (word.end[-1] != ':' || !is_digit(*word.start))
        return false;
    const char *point = read_decimal(word.start, &seconds);
    if (*point != '.' || read_decimal(point + 1, &fraction) != word.end - 1)
        return false;
    *is_zero = !seconds && !fraction;
    return true;
}

// `4242`, or `4242/4243` with the thread.
static bool is_pid(struct word word, int32_t *pid, bool *has_thread)
{
    uint64_t number = 0;
    uint64_t thread = 0;
    const char *end = read_decimal(word.start, &number);
    if (end == word.start || number > INT32_MAX)
        return false;
    bool is_pair = *end == '/' && is_digit(end[1]);
    if (is_pair ? read_decimal(end + 1, &thread) != word.end : end != word.end || word.width >= PERIOD_WIDTH)
        return false;
    *pid = (int32_t)number;
    *has_thread = is_pair;
    return true;
}

static bool may_be_address(const char *field)
{
    return *field == ' ' || memcmp(field, "ff", 2) == 0;
}

struct script_columns script_read_columns(const char *line, const char *end, bool before_branches)
{
    struct script_columns columns = {.pid = UNKNOWN_PID};
    bool has_thread = false;
    for (struct word word = {line, line, 0}; next_word(&word, end);) {
        uint64_t address = 0;
        // An address that somebody typed is not padded, but then only one blank parts it from the branches.
        bool can_be_address = word.width >= ADDRESS_WIDTH || (before_branches && word.end + 1 == end);
        // The first column is padded like an address, and a process may be named `dd`.
        bool is_name = word.end - line == ADDRESS_WIDTH && word.end + 1 != end;
        if (can_be_address && !is_name && is_hexadecimal(word, &address))
            columns.address = address;
        else if (columns.address)
            break;
        else if (!columns.has_time && is_time(word, &columns.is_time_zero))
            columns.has_time = true;
        else if (!columns.has_time && !has_thread && (columns.pid == UNKNOWN_PID || word.width >= PID_WIDTH))
            is_pid(word, &columns.pid, &has_thread);
        // After the addr column comes the ip. A symbol is not worth reading to its end.
        if (columns.address && !may_be_address(word.end + 1))
            break;
    }
    // By default perf prints the thread alone, and the time.
    columns.may_be_thread = !has_thread && columns.has_time;
    return columns;
}

// The dso column is last, in parentheses that may hold others: `(/srv/server (deleted))`.
static const char *find_opening(const char *start, const char *end)
{
    size_t depth = 0;
    if (end[-1] != ')')
        return NULL;
    for (const char *at = end - 1; at > start; at--) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0)
            return at[-1] == ' ' ? at : NULL;
    }
    return NULL;
}

bool script_read_frame(const char *line, const char *end, struct script_frame *frame)
{
    *frame = (struct script_frame){0};
    struct word word = {line, line, 0};
    if (!next_word(&word, end) || !is_hexadecimal(word, &frame->address))
        return false;
    const char *text_end = end;
    while (script_is_blank(text_end[-1]))
        text_end--;
    // A pid or a period alone on its line is followed by a space.
    bool is_bare = text_end == word.end && *word.end != ' ';
    if (*line != '\t' && word.width <= ADDRESS_WIDTH && !is_bare)
        return false;
    const char *opening = find_opening(word.end, text_end);
    if (opening && (opening[1] == '/' || opening[1] == '['))
        frame->file = trace_path_hash(opening + 1, (size_t)(text_end - opening - 2));
    frame->is_inlined = opening && strncmp(opening, "(inlined)", strlen("(inlined)")) == 0;
    return true;
}

bool script_read_count(const char *line, const char *end, uint64_t *count)
{
    uint64_t number = 0;
    struct word rest = {.end = read_decimal(line, &number)};
    size_t digits = (size_t)(rest.end - line);
    bool is_pid_column = *rest.end == ' ' && digits >= PID_WIDTH;
    if (!digits || digits > MAX_COUNT_DIGITS || is_pid_column || next_word(&rest, end))
        return false;
    *count = number;
    return true;
}

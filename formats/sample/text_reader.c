// A text is cut where functions start, each thread reads a piece into a profile of its own, and the first absorbs the
// others in order. A line belongs to the nearest function or inlinee above it that is indented less.
#include "formats/sample/text_reader.h"

#include <ctype.h>
#include <limits.h>

#include "base/text_lines.h"
#include "formats/sample/context_builder.h"

enum { SMALLEST_PIECE = 256 << 10, TAB_WIDTH = 8, LONGEST_QUOTE = 100, SAFE_DIGITS = 19 };

#define EIGHT_SPACES UINT64_C(0x2020202020202020)

struct span {
    const char *at, *end;
};

// A function or inlinee whose lines are being read. Its entries wait on the parser's stacks.
struct open_record {
    struct record *record;
    size_t indent, first_line, first_target, first_inlinee, first_vtable;
};

struct parser {
    struct span text;
    char line_end;
    struct profile profile;
    struct record_sum sum;
    struct context_builder contexts;
    struct record *context; // Where the open function goes, if the profile has contexts.
    size_t context_depth;
    VECTOR(struct open_record) open;
    VECTOR(struct line_count) lines;
    VECTOR(struct named_count) targets, vtables;
    VECTOR(struct callee) inlinees;
    const char *problem;
    struct span line;
    struct name_memory *memory;
};

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_space(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static inline void skip_spaces(struct span *span)
{
    while (span->at < span->end && is_space(*span->at))
        span->at++;
}

static inline bool take_text(struct span *span, const char *text)
{
    if (span_length(*span) < strlen(text) || memcmp(span->at, text, strlen(text)) != 0)
        return false;
    span->at += strlen(text);
    return true;
}

static inline bool take_number(struct span *span, uint64_t *number)
{
    const char *at = span->at;
    uint64_t value = 0;
    for (; at < span->end && is_digit(*at); at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (at - span->at >= SAFE_DIGITS && value > (UINT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *number = value;
    bool found = at > span->at;
    span->at = at;
    return found;
}

static inline bool at_word_end(struct span span)
{
    return span.at == span.end || is_space(*span.at);
}

// Takes `:NUMBER` off the end, unless that would leave nothing.
static inline bool take_last_number(struct span *span, uint64_t *number)
{
    struct span digits = {span->end, span->end};
    while (digits.at > span->at && is_digit(digits.at[-1]))
        digits.at--;
    if (digits.at - span->at < 2 || digits.at[-1] != ':')
        return false;
    span->end = digits.at - 1;
    return take_number(&digits, number);
}

// Up to the last eight bytes before `end`. Lines deep in inlined code are mostly indentation.
static inline size_t count_spaces(const char *start, const char *end)
{
    const char *at = start;
    for (uint64_t word = 0; (size_t)(end - at) >= sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        if (word != EIGHT_SPACES)
            return (size_t)(at - start) + (size_t)__builtin_ctzll(word ^ EIGHT_SPACES) / CHAR_BIT;
    }
    return (size_t)(at - start);
}

// Takes a line without the blanks at its end, and counts the columns of those at its start.
static inline struct span take_line(struct span *text, char line_end, size_t *indent)
{
    const char *end = memchr(text->at, line_end, span_length(*text));
    struct span line = {text->at, end ? end : text->end};
    text->at = end ? end + 1 : text->end;
    while (line.end > line.at && is_space(line.end[-1]))
        line.end--;
    size_t column = MIN(count_spaces(line.at, text->end), span_length(line));
    line.at += column;
    for (; line.at < line.end && is_line_blank((uint8_t)*line.at); line.at++)
        column += *line.at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
    *indent = column;
    return line;
}

static bool reject(struct parser *parser, const char *problem)
{
    parser->problem = problem;
    return false;
}

// Null on failure.
static inline const struct name *intern(struct parser *parser, struct span text)
{
    const struct name *name = name_memory_intern(parser->memory, parser->profile.names, text.at, span_length(text));
    if (!name)
        reject(parser, "a name is empty or holds a zero byte");
    return name;
}

static inline bool take_location(struct parser *parser, struct span *span, struct location *location)
{
    uint64_t line = 0;
    uint64_t discriminator = 0;
    if (!take_number(span, &line) || (take_text(span, ".") && !take_number(span, &discriminator)))
        return reject(parser, "expected a line offset, such as 3 or 3.1");
    *location = (struct location){(uint32_t)line, (uint32_t)discriminator};
    return (line <= PROFILE_MAX_LINE && discriminator <= UINT32_MAX) ||
           reject(parser, "the line offset or discriminator is too large");
}

#define move_to_list(parser, list, stack, first)                                                      \
    ((stack)->count > (first)                                                                         \
         ? list_assign((parser)->sum.arena, list, (stack)->items + (first), (stack)->count - (first)) \
         : (void)0,                                                                                   \
     (void)((stack)->count = (first)))

static void close_record(struct parser *parser)
{
    struct open_record open = parser->open.items[--parser->open.count];
    struct record *record = open.record;
    move_to_list(parser, &record->lines, &parser->lines, open.first_line);
    move_to_list(parser, &record->targets, &parser->targets, open.first_target);
    move_to_list(parser, &record->inlinees, &parser->inlinees, open.first_inlinee);
    if (parser->vtables.count > open.first_vtable) {
        record->extras = arena_zeroed(parser->sum.arena, struct record_extras, 1);
        move_to_list(parser, &record->extras->vtables, &parser->vtables, open.first_vtable);
        parser->profile.traits.has_vtables = true;
    }
    record_normalize(&parser->sum, record);
    if (parser->open.count)
        return;
    if (!parser->context)
        profile_add_record(&parser->sum, &parser->profile, record);
    else if (record != parser->context)
        record_add(&parser->sum, parser->context, record);
}

static bool open_record(struct parser *parser, struct record *record, size_t indent)
{
    vector_push(&parser->open, (struct open_record){record, indent, parser->lines.count, parser->targets.count,
                                                    parser->inlinees.count, parser->vtables.count});
    return parser->open.count + parser->context_depth <= PROFILE_MAX_DEPTH || reject(parser, PROFILE_TOO_DEEP);
}

// Takes what stands before the next ` @ `, or all that is left.
static struct span take_frame(struct span *frames)
{
    struct span frame = *frames;
    frames->at = frames->end;
    for (const char *at = frame.at; (at = memchr(at, '@', (size_t)(frame.end - at))) != NULL; at++) {
        if (at > frame.at && at[-1] == ' ' && frame.end - at > 2 && at[1] == ' ') {
            frames->at = at + 2;
            return (struct span){frame.at, at - 1};
        }
    }
    return frame;
}

// `main:3 @ parse:1.2 @ next`
static bool enter_context(struct parser *parser, struct span frames)
{
    struct location call_site = {0};
    parser->context = NULL;
    for (parser->context_depth = 0;; parser->context_depth++) {
        struct span frame = take_frame(&frames);
        struct span place = {frame.end, frame.end};
        while (place.at > frame.at && (is_digit(place.at[-1]) || place.at[-1] == '.' || place.at[-1] == '-'))
            place.at--;
        struct location next_site = {0};
        if (place.at > frame.at && place.at < place.end && place.at[-1] == ':') {
            frame.end = place.at - 1;
            if (!take_location(parser, &place, &next_site) || place.at < place.end)
                return reject(parser, "a call site is no line offset up to 65535, such as 3 or 3.1");
        }
        const struct name *name = intern(parser, frame);
        if (!name)
            return false;
        if (parser->context_depth == PROFILE_MAX_DEPTH)
            return reject(parser, PROFILE_TOO_DEEP);
        parser->context = context_builder_enter(&parser->contexts, parser->context, call_site, name);
        call_site = next_site;
        if (frames.at == frames.end)
            return true;
    }
}

static bool strip_brackets(struct span *name)
{
    if (span_length(*name) < 2 || *name->at != '[' || name->end[-1] != ']')
        return false;
    *name = (struct span){name->at + 1, name->end - 1};
    return true;
}

static bool split_header(struct span *line, uint64_t *total, uint64_t *head)
{
    return take_last_number(line, head) && take_last_number(line, total);
}

static bool take_header(struct parser *parser, struct span line)
{
    uint64_t total = 0;
    uint64_t head = 0;
    if (!split_header(&line, &total, &head))
        return reject(parser, "expected a sample profile's NAME:TOTAL:HEAD");
    if (strip_brackets(&line) != parser->profile.traits.has_contexts)
        return reject(parser, "a profile cannot hold both contexts in brackets and plain functions");
    struct record *record = NULL;
    if (parser->profile.traits.has_contexts) {
        if (!enter_context(parser, line))
            return false;
        record =
            parser->context->is_placeholder ? parser->context : record_create(parser->sum.arena, parser->context->name);
        record->is_placeholder = false;
    } else {
        const struct name *name = intern(parser, line);
        if (!name)
            return false;
        record = record_create(parser->sum.arena, name);
    }
    record->total = total;
    record->head = head;
    return open_record(parser, record, 0);
}

// ` name:count` for each. A name may hold blanks and colons: it ends at the first colon before a word of digits.
static inline bool take_named_count(struct parser *parser, struct span *rest, struct named_count *entry)
{
    skip_spaces(rest);
    for (const char *colon = rest->at; (colon = memchr(colon, ':', (size_t)(rest->end - colon))) != NULL; colon++) {
        struct span after = {colon + 1, rest->end};
        if (take_number(&after, &entry->count) && at_word_end(after)) {
            entry->name = intern(parser, (struct span){rest->at, colon});
            *rest = after;
            return entry->name;
        }
    }
    return reject(parser, "expected NAME:COUNT after the line's count");
}

static bool take_inlinee(struct parser *parser, struct span rest, struct location location, size_t indent)
{
    uint64_t total = 0;
    if (!take_last_number(&rest, &total))
        return reject(parser, "expected a count below 2^64, or an inlined function's NAME:TOTAL");
    if (parser->profile.traits.has_contexts)
        strip_brackets(&rest);
    const struct name *name = intern(parser, rest);
    if (!name)
        return false;
    struct record *inlinee = record_create(parser->sum.arena, name);
    inlinee->total = total;
    vector_push(&parser->inlinees, (struct callee){location, name, inlinee});
    return open_record(parser, inlinee, indent);
}

static bool take_metadata(struct parser *parser, struct span rest)
{
    struct record *record = vector_last(&parser->open).record;
    if (take_text(&rest, "!Flat") && rest.at == rest.end)
        return true;
    bool is_checksum = take_text(&rest, "!CFGChecksum:");
    if (!is_checksum && !take_text(&rest, "!Attributes:"))
        return reject(parser, "expected !CFGChecksum, !Attributes or !Flat");
    skip_spaces(&rest);
    uint64_t value = 0;
    if (!take_number(&rest, &value) || rest.at < rest.end || (!is_checksum && value > UINT32_MAX))
        return reject(parser, "expected a number");
    if (is_checksum) {
        record->checksum = value;
        parser->profile.traits.has_probes = true;
    } else {
        record->attributes = (uint32_t)value;
        parser->profile.traits.is_preinlined |= (value & ATTRIBUTE_SHOULD_BE_INLINED) != 0;
    }
    return true;
}

static inline bool take_body_line(struct parser *parser, struct span rest, size_t indent)
{
    if (*rest.at == '!')
        return take_metadata(parser, rest);
    struct named_count entry = {0};
    if (!take_location(parser, &rest, &entry.location))
        return false;
    if (!take_text(&rest, ":"))
        return reject(parser, "expected a colon after the line offset");
    skip_spaces(&rest);
    struct span after = rest;
    uint64_t count = 0;
    bool is_line = take_number(&after, &count) && at_word_end(after);
    if (is_line) {
        vector_push(&parser->lines, (struct line_count){entry.location, count});
        rest = after;
    } else if (!take_text(&rest, "vtables ")) {
        return take_inlinee(parser, rest, entry.location, indent);
    }
    __typeof__(parser->targets) *entries = is_line ? &parser->targets : &parser->vtables;
    while (rest.at < rest.end) {
        if (!take_named_count(parser, &rest, &entry))
            return false;
        vector_push(entries, entry);
    }
    return true;
}

static inline bool says_nothing(struct span line)
{
    return line.at == line.end || *line.at == '#';
}

static void parse_piece(struct parser *parser)
{
    bool is_sound = true;
    for (struct span text = parser->text; is_sound && text.at < text.end;) {
        size_t indent = 0;
        struct span line = parser->line = take_line(&text, parser->line_end, &indent);
        // Files that were joined have a mark where each began.
        if (!indent)
            take_text(&line, BYTE_ORDER_MARK);
        if (says_nothing(line))
            continue;
        while (parser->open.count && vector_last(&parser->open).indent >= indent)
            close_record(parser);
        is_sound = parser->open.count ? take_body_line(parser, line, indent) : take_header(parser, line);
    }
    while (is_sound && parser->open.count)
        close_record(parser);
    context_builder_finish(&parser->contexts);
    vector_free(&parser->open);
    vector_free(&parser->lines);
    vector_free(&parser->targets);
    vector_free(&parser->vtables);
    vector_free(&parser->inlinees);
}

static struct span span_of(struct bytes bytes)
{
    return (struct span){(const char *)bytes.data, (const char *)bytes.data + bytes.size};
}

// Empty if there is none.
static struct span first_header(struct bytes file)
{
    struct text_lines lines = text_lines_over(file);
    for (struct bytes line; text_lines_next(&lines, &line);)
        if (!says_nothing(span_of(line)))
            return span_of(line);
    return (struct span){"", ""};
}

bool text_is_profile(struct bytes start)
{
    struct span line = first_header(start);
    uint64_t number = 0;
    return line.at != line.end && !memchr(line.at, 0, span_length(line)) && split_header(&line, &number, &number);
}

// The start of the first function at or after `from`, which is not the start of the text.
static const char *next_function(const char *from, const char *end, char line_end)
{
    for (const char *at = from - 1; (at = memchr(at, line_end, (size_t)(end - at - 1))) != NULL;) {
        at++;
        if (!isspace((uint8_t)*at) && *at != '#' && *at != *BYTE_ORDER_MARK)
            return at;
    }
    return end;
}

static bool explain_failure(const struct parser *parser, const char *start, struct error *error)
{
    size_t number = 1;
    for (const char *at = start; at < parser->line.at; at++)
        number += *at == parser->line_end;
    char quote[LONGEST_QUOTE + 1] = {0};
    for (size_t i = 0; i < MIN(span_length(parser->line), LONGEST_QUOTE); i++)
        quote[i] = isprint((uint8_t)parser->line.at[i]) ? parser->line.at[i] : (char)'?';
    return fail(error, "line %zu: %s: '%s%s'", number, parser->problem, quote,
                span_length(parser->line) > LONGEST_QUOTE ? "..." : "");
}

static void absorb_piece(struct profile *profile, struct record_sum *sum, struct parser *parser)
{
    for (size_t i = 0; i < parser->profile.functions.count; i++)
        profile_add_record(sum, profile, parser->profile.functions.entries[i].value);
    profile_traits_add(&profile->traits, &parser->profile.traits);
    sum->saturated |= parser->sum.saturated;
    arena_adopt(&profile->arena, &parser->profile.arena);
}

bool text_read(struct bytes file, struct profile *profile, int threads, struct name_memory *memory,
               struct record_sum *sum, struct error *error)
{
    struct span text = span_of(file);
    struct span header = first_header(file);
    if (header.at == header.end)
        return fail(error, "the file has only comments and blank lines");
    uint64_t number = 0;
    bool has_contexts = split_header(&header, &number, &number) && strip_brackets(&header);
    char line_end = memchr(file.data, '\n', file.size) ? '\n' : '\r';
    size_t count = MAX(MIN((size_t)threads, file.size / SMALLEST_PIECE), 1);
    struct parser *parsers = allocate_zeroed(struct parser, count);
#pragma omp parallel for num_threads(threads) if (count > 1)
    for (size_t i = 0; i < count; i++) {
        struct parser *parser = &parsers[i];
        size_t share = file.size / count;
        parser->text.at = i ? next_function(text.at + i * share, text.end, line_end) : text.at;
        parser->text.end = i + 1 < count ? next_function(text.at + (i + 1) * share, text.end, line_end) : text.end;
        parser->line_end = line_end;
        parser->profile = (struct profile){.names = profile->names, .traits.has_contexts = has_contexts};
        parser->sum = (struct record_sum){.arena = &parser->profile.arena, .weight = 1, .absorb = true};
        parser->contexts.profile = &parser->profile;
        parser->memory = i ? name_memory_create() : memory;
        parse_piece(parser);
        if (i)
            name_memory_destroy(parser->memory);
    }
    bool is_sound = true;
    for (size_t i = 0; i < count; i++) {
        is_sound = is_sound && (!parsers[i].problem || explain_failure(&parsers[i], text.at, error));
        if (is_sound)
            absorb_piece(profile, sum, &parsers[i]);
        profile_free(&parsers[i].profile);
    }
    free(parsers);
    return is_sound;
}

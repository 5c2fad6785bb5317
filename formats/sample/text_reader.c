// A text is cut where functions start, each thread reads a piece into a profile of its own, and the first absorbs the
// others in order. A line belongs to the nearest function or inlinee above it that is indented less.
#include "formats/sample/text_reader.h"

#include <ctype.h>

#include "base/text_lines.h"
#include "formats/sample/context_builder.h"
#include "formats/sample/text_records.h"
#include "formats/sample/text_span.h"

enum { SMALLEST_PIECE = 256 << 10, LONGEST_QUOTE = 100 };

struct parser {
    struct span text;
    char line_end;
    struct profile profile;
    struct text_records records;
    struct context_builder contexts;
    size_t context_depth;
    const char *problem;
    struct span line;
};

static bool reject(struct parser *parser, const char *problem)
{
    parser->problem = problem;
    return false;
}

static inline bool take_name(struct parser *parser, struct span text, struct bytes *name)
{
    *name = (struct bytes){(const uint8_t *)text.at, span_length(text)};
    return (name->size && name->size <= UINT32_MAX && !memchr(name->data, 0, name->size)) ||
           reject(parser, "a name is empty or holds a zero byte");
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

// `main:3 @ parse:1.2 @ next`. `*context` starts as null.
static bool enter_context(struct parser *parser, struct span frames, struct record **context)
{
    struct location call_site = {0};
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
        struct bytes text;
        if (!take_name(parser, frame, &text))
            return false;
        if (parser->context_depth == PROFILE_MAX_DEPTH)
            return reject(parser, PROFILE_TOO_DEEP);
        const struct name *name = name_intern(parser->profile.names, frame.at, text.size);
        *context = context_builder_enter(&parser->contexts, *context, call_site, name);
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
    struct record *context = NULL;
    struct bytes name = {0};
    if (!(parser->profile.traits.has_contexts ? enter_context(parser, line, &context) : take_name(parser, line, &name)))
        return false;
    struct record *record = text_records_open_function(&parser->records, context, name);
    record->total = total;
    record->head = head;
    return true;
}

// ` name:count` for each. A name may hold blanks and colons: it ends at the first colon before a word of digits.
static inline bool take_named_count(struct parser *parser, struct span *rest, struct spelled_entry *entry)
{
    skip_spaces(rest);
    for (const char *colon = rest->at; (colon = memchr(colon, ':', (size_t)(rest->end - colon))) != NULL; colon++) {
        struct span after = {colon + 1, rest->end};
        if (take_number(&after, &entry->count) && at_word_end(after)) {
            struct span name = {rest->at, colon};
            *rest = after;
            return take_name(parser, name, &entry->name);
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
    struct bytes name;
    if (!take_name(parser, rest, &name))
        return false;
    text_records_open_inlinee(&parser->records, location, name, indent)->total = total;
    return parser->records.open.count + parser->context_depth <= PROFILE_MAX_DEPTH || reject(parser, PROFILE_TOO_DEEP);
}

static bool take_metadata(struct parser *parser, struct span rest)
{
    struct record *record = vector_last(&parser->records.open).record;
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
        parser->profile.traits.has_attributes |= value != 0;
        parser->profile.traits.is_preinlined |= (value & ATTRIBUTE_SHOULD_BE_INLINED) != 0;
    }
    return true;
}

static inline bool take_body_line(struct parser *parser, struct span rest, size_t indent)
{
    if (*rest.at == '!')
        return take_metadata(parser, rest);
    struct spelled_entry entry = {0};
    if (!take_location(parser, &rest, &entry.location))
        return false;
    if (!take_text(&rest, ":"))
        return reject(parser, "expected a colon after the line offset");
    skip_spaces(&rest);
    struct span after = rest;
    uint64_t count = 0;
    bool is_line = take_number(&after, &count) && at_word_end(after);
    if (is_line) {
        vector_push(&parser->records.lines, (struct line_count){entry.location, count});
        rest = after;
    } else if (!take_text(&rest, "vtables ")) {
        return take_inlinee(parser, rest, entry.location, indent);
    }
    spelled_entries *entries = is_line ? &parser->records.targets : &parser->records.vtables;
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
    struct text_records *records = &parser->records;
    bool is_sound = true;
    for (struct span text = parser->text; is_sound && text.at < text.end;) {
        size_t indent = 0;
        struct span line = parser->line = take_line(&text, parser->line_end, &indent);
        // Files that were joined have a mark where each began.
        if (!indent)
            take_text(&line, BYTE_ORDER_MARK);
        if (says_nothing(line))
            continue;
        while (records->open.count && vector_last(&records->open).indent >= indent)
            text_records_close(records);
        is_sound = records->open.count ? take_body_line(parser, line, indent) : take_header(parser, line);
    }
    text_records_finish(records);
    context_builder_finish(&parser->contexts);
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
    sum->saturated |= parser->records.sum.saturated;
    arena_adopt(&profile->arena, &parser->profile.arena);
}

bool text_read(struct bytes file, struct profile *profile, int threads, struct record_sum *sum, struct error *error)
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
        parser->records.profile = &parser->profile;
        parser->records.sum = (struct record_sum){.arena = &parser->profile.arena, .weight = 1, .absorb = true};
        parser->contexts.profile = &parser->profile;
        parse_piece(parser);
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

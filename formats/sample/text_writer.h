// LLVM's text sample profiles, written one function or context at a time.
#pragma once

#include "formats/sample/listing.h"
#include "formats/sample/record_walk.h"

// One thread's state for writing records as text, in any of the syntaxes.
struct text_writer {
    const struct profile_traits *traits;
    struct caller_speller callers;
    named_counts targets;
};

struct text_writer text_writer_create(const struct listing *listing);
void text_writer_free(struct text_writer *writer);

// Writes the record at `position` in the listing's `hottest`.
typedef void text_syntax(struct text_writer *writer, size_t position, struct buffer *out);

text_syntax text_put_profile_record;
// For the split layout: ends a function that has no inlinees with `!Flat`.
text_syntax text_put_split_record;

// `main`, or `main:3 @ parse:1.2 @ next`.
void text_put_context(struct text_writer *writer, const struct listed_node *node, struct buffer *out);
// `main:3 @ `.
void text_put_caller(struct buffer *out, const struct name *name, struct location call_site);
// ` name:count` for each.
void text_put_named_counts(struct buffer *out, const struct named_count *counts, size_t count);

enum { LOCATION_LONGEST = 2 * DECIMAL_LONGEST + 1 };

// `3` or `3.1`. Needs room for LOCATION_LONGEST bytes, and returns the end of those that it took.
static inline uint8_t *write_location(uint8_t *at, struct location location)
{
    at = write_decimal(at, location.line);
    if (!location.discriminator)
        return at;
    *at++ = '.';
    return write_decimal(at, location.discriminator);
}

// `  3.1: `, which starts most lines.
static inline void text_start_line(struct buffer *out, size_t indent, struct location location)
{
    buffer_put_repeated(out, ' ', indent);
    vector_reserve(out, LOCATION_LONGEST + 2);
    uint8_t *at = write_location(out->items + out->count, location);
    *at++ = ':';
    *at++ = ' ';
    out->count = (size_t)(at - out->items);
}

static inline void text_put_name(struct buffer *out, const struct name *name)
{
    buffer_put(out, name->text, name->length);
}

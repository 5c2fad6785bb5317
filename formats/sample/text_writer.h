// LLVM's text sample profiles, written one function or context at a time.
#pragma once

#include "formats/sample/listing.h"

// One thread's state for writing records as text, in any of the syntaxes.
struct text_writer {
    const struct profile_traits *traits;
    bool mark_flat; // Ends a function that has no inlinees with `!Flat`.
    struct caller_speller callers;
    named_counts targets;
};

struct text_writer text_writer_create(const struct listing *listing);
void text_writer_free(struct text_writer *writer);

// Writes the record at `position` in the listing's `hottest`.
typedef void text_syntax(struct text_writer *writer, size_t position, struct buffer *out);

void text_put_profile_record(struct text_writer *writer, size_t position, struct buffer *out);

// `main`, or `main:3 @ parse:1.2 @ next`.
void text_put_context(struct text_writer *writer, const struct listed_node *node, struct buffer *out);
// `main:3 @ `.
void text_put_caller(struct buffer *out, const struct name *name, struct location call_site);
// ` name:count` for each.
void text_put_named_counts(struct buffer *out, const struct named_count *counts, size_t count);

// `3` or `3.1`.
static inline void text_put_location(struct buffer *out, struct location location)
{
    buffer_put_decimal(out, location.line);
    if (location.discriminator) {
        buffer_put_u8(out, '.');
        buffer_put_decimal(out, location.discriminator);
    }
}

static inline void text_put_name(struct buffer *out, const struct name *name)
{
    buffer_put(out, name->text, name->length);
}

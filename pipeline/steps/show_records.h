// The two forms in which `show` prints a function or context.
#pragma once

#include "formats/sample/text_writer.h"

// What follows the name in the plain form.
void show_body(struct text_writer *writer, const struct record *record, size_t indent, struct buffer *out);

text_syntax show_plain_record;
// An element of an array whose brackets the caller writes.
text_syntax show_json_record;

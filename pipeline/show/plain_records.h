// A function or context as `show` prints it by default.
#pragma once

#include "formats/sample/text_writer.h"

// What follows the name.
void show_body(struct text_writer *writer, const struct record *record, size_t indent, struct buffer *out);

text_syntax show_plain_record;

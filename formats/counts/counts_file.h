// The bytes of counts, as docs/formats.md describes them. A counts file holds them in an LZ4 frame.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "formats/counts/counts.h"

// Whether the first bytes of an input, after decompression, are those of counts.
bool counts_recognize(struct bytes start);

// `identity` is that of the binary. Equal counts give equal bytes.
void counts_encode(const struct counts *counts, struct bytes identity, struct buffer *encoded);
// `identity` points into `encoded`. After a failure there is nothing to free.
bool counts_decode(struct bytes encoded, struct counts *counts, struct bytes *identity, struct error *error);

// The account alone, for other files that hold one. Damage makes the cursor overrun.
void sample_account_encode(const struct sample_account *account, struct buffer *encoded);
struct sample_account sample_account_decode(struct cursor *cursor);

bool counts_file_write(const char *path, const struct counts *counts, struct bytes identity, struct error *error);

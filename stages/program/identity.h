// What tells one binary from another.
#pragma once

#include "base/buffer.h"
#include "formats/binary/elf_file.h"

// Appends the build id, or else a hash of the code.
void binary_identity(const struct elf_file *file, struct buffer *identity);

// A file of debug info alone has none.
bool binary_has_code(const struct elf_file *file);

// Lower-case hexadecimal, to be freed.
char *build_id_text(struct bytes build_id);

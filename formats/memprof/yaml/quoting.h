#pragma once

#include "base/buffer.h"
#include "base/names.h"

// Writes a name as a YAML string, in the quotes that llvm-profdata would choose.
void yaml_put_quoted(struct buffer *text, const struct name *name);

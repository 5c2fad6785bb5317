// C++ and Rust symbols as people read them.
#pragma once

#include "base/buffer.h"

// Both append to `out`. A symbol that is not mangled, or that cannot be decoded, is appended as it is.

// `std::vector<int>::at(unsigned long)`. The innermost template arguments give way until it fits in `room` bytes.
void demangle_signature(const char *symbol, size_t room, struct buffer *out);
// `std::vector<…>::at`.
void demangle_briefly(const char *symbol, struct buffer *out);

// The suffixes that compilers add to a function's name. Each function gives the length of the name without them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The name under which LLVM looks for a profile: without `.llvm.N` and `.part.N`.
size_t profile_name_length(const char *name);
// The source function of a clone or of a split-off part: also without `.isra.N`, `.cold` and the like.
size_t source_name_length(const char *name);
// The function that owns a symbol's pseudo probes: the same, and a coroutine for its parts.
size_t probe_owner_name_length(const char *name);

// Whether the symbol stands for blocks that were moved out of a function, and so is jumped to, never called.
bool names_split_part(const char *name);
// C's `main`, or Rust's in either mangling; the first only calls the second, and never has debug info.
bool names_main(const char *name);

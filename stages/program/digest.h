// Whether counts that were made with one file hold for another. The build id alone does not tell: a copy may have
// gained or lost its symbols or debug info, and a build id may be fixed by hand.
#pragma once

#include "stages/program/program.h"

// A hash of the instructions, and of the symbols at which their decoding starts.
uint64_t program_code_digest(const struct program *program);
// A hash of where functions start, on which only samples with a call chain depend. Indexes the debug info.
uint64_t program_function_digest(struct program *program);

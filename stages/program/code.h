// The program's instructions. Code is what decodes from each symbol to the next; any other address is outside.
#pragma once

#include "formats/binary/instruction.h"
#include "stages/program/program.h"

// Each is null if there is no such instruction. Neighbours are found across symbols.
const struct instruction *code_at(struct program *program, uint64_t address);
const struct instruction *code_at_or_after(struct program *program, uint64_t address);
const struct instruction *code_before(struct program *program, uint64_t address);

// Instructions in a row, from one symbol.
struct instruction_run {
    const struct instruction *items;
    size_t count;
};

// The instructions from the first at or after `address` to the end of its symbol; empty past the last one.
struct instruction_run code_run_from(struct program *program, uint64_t address);

// Whether execution can go from `start` to `end`, both instructions, without a taken branch.
bool code_falls_through(struct program *program, uint64_t start, uint64_t end);

// The program's instructions. Code is what decodes from each symbol to the next; any other address is outside.
#pragma once

#include "formats/binary/instruction.h"
#include "stages/program/program.h"

// Each is null if there is no such instruction, as at ADDRESS_OUTSIDE. Neighbours are found across symbols.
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

// Steps through the instructions that start at some addresses, in order.
struct code_walk {
    struct program *program;
    uint64_t next_address, last_address;
    struct instruction_run rest;
};

static inline struct code_walk code_walk_over(struct program *program, uint64_t first_address, uint64_t last_address)
{
    return (struct code_walk){.program = program, .next_address = first_address, .last_address = last_address};
}

// Null after the last.
static inline const struct instruction *code_walk_next(struct code_walk *walk)
{
    if (!walk->rest.count && walk->next_address <= walk->last_address)
        walk->rest = code_run_from(walk->program, walk->next_address);
    if (!walk->rest.count || walk->rest.items->address > walk->last_address)
        return NULL;
    walk->next_address = walk->rest.items->address + 1;
    walk->rest.count--;
    return walk->rest.items++;
}

// Whether execution can go from `start` to `end`, both instructions, without a taken branch.
bool code_falls_through(struct program *program, uint64_t start, uint64_t end);

// Where machine instructions end, and how they pass control.
#pragma once

#include "base/cursor.h"

// Stands for any address that is not in the binary.
#define ADDRESS_OUTSIDE UINT64_C(1)

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    // No range runs past one of these three.
    INSTRUCTION_DIRECT_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
};

struct instruction {
    uint64_t address;
    uint8_t size;
    uint8_t kind;
    bool is_direct;   // A jump or call that holds its own target.
    int32_t distance; // From `address` to that target.
};

// Zero unless the instruction is direct.
static inline uint64_t instruction_target(const struct instruction *instruction)
{
    return instruction->is_direct ? instruction->address + (uint64_t)(int64_t)instruction->distance : 0;
}

struct instructions {
    struct instruction *items;
    size_t count, capacity;
};

// Each appends to a vector the instructions that start in the first `length` bytes of `code`, which is loaded at
// `address`. The last may reach beyond `length`. Bytes that are no instruction are passed over.
void x86_decode(struct bytes code, size_t length, uint64_t address, struct instructions *instructions);
void aarch64_decode(struct bytes code, size_t length, uint64_t address, struct instructions *instructions);

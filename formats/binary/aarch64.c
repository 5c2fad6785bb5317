// Every four bytes are an instruction, so extensions newer than this file lose nothing. Only branches are told apart.
#include "formats/binary/instruction.h"

#include "base/vector.h"

enum { INSTRUCTION_SIZE = 4, WORD_BITS = 32 };

// Branches, exceptions and system instructions share these bits.
enum { BRANCH_GROUP_MASK = 0x1c000000, BRANCH_GROUP = 0x14000000 };

struct branch_encoding {
    uint32_t mask, pattern;
    uint8_t kind;
    uint8_t offset_shift, offset_bits; // Where a direct branch keeps its distance, in instructions.
};

static const struct branch_encoding encodings[] = {
    {0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26},             // bl
    {0xfc000000, 0x14000000, INSTRUCTION_DIRECT_JUMP, 0, 26},      // b
    {0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, // b.cond, bc.cond
    {0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, // cbz, cbnz
    {0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 14}, // tbz, tbnz
    {0x7e000000, 0x74000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 9},  // cb<cc>, cbb<cc>, cbh<cc>
    {0xfeff0000, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, 0, 0},     // br, braa, brab, braaz, brabz
    {0xfeff0000, 0xd63f0000, INSTRUCTION_CALL, 0, 0},              // blr, blraa, blrab, blraaz, blrabz
    {0xffff0000, 0xd65f0000, INSTRUCTION_RETURN, 0, 0},            // ret, retaa, retab, retaasppcr, retabsppcr
    {0xffdf0000, 0xd69f0000, INSTRUCTION_RETURN, 0, 0},            // eret, eretaa, eretab, drps
    {0xffc0001f, 0x5500001f, INSTRUCTION_RETURN, 0, 0},            // retaasppc, retabsppc
};

static void classify(uint32_t word, struct instruction *instruction)
{
    for (const struct branch_encoding *encoding = encodings; encoding < encodings + COUNT_OF(encodings); encoding++) {
        if ((word & encoding->mask) != encoding->pattern)
            continue;
        instruction->kind = encoding->kind;
        instruction->is_direct = encoding->offset_bits != 0;
        if (instruction->is_direct) {
            int spare_bits = WORD_BITS - encoding->offset_bits;
            int32_t offset = (int32_t)(word >> encoding->offset_shift << spare_bits) >> spare_bits;
            instruction->distance = offset * INSTRUCTION_SIZE;
        }
        return;
    }
}

void aarch64_decode(struct bytes code, size_t length, uint64_t address, struct instructions *instructions)
{
    for (size_t at = -address % INSTRUCTION_SIZE; at < length && at + INSTRUCTION_SIZE <= code.size;
         at += INSTRUCTION_SIZE) {
        uint32_t word = 0;
        memcpy(&word, code.data + at, sizeof word);
        struct instruction instruction = {.address = address + at, .size = INSTRUCTION_SIZE};
        if ((word & BRANCH_GROUP_MASK) == BRANCH_GROUP)
            classify(word, &instruction);
        vector_push(instructions, instruction);
    }
}

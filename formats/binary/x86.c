// x86-64 instructions. Those whose length follows from the opcode maps are measured here, and Capstone judges the
// irregular rest. It cannot take them all: version 4 lacks much of VEX and EVEX, and it formats every instruction as
// text, which would take longer than the rest of a typical run.
#include "formats/binary/instruction.h"

#include <capstone/capstone.h>

#include "base/vector.h"

enum {
    LONGEST_INSTRUCTION = 15,
    WINDOW = 32, // Measuring never reads further than this.
    LOCK = 0xf0,
    REPEAT_UNEQUAL = 0xf2,
    REPEAT = 0xf3,
    OPERAND_SIZE = 0x66,
    ADDRESS_SIZE = 0x67,
    NOP = 0x90,
    REX_WIDE = 0x08,
    REX2_SECOND_MAP = 0x80,
    VZEROUPPER = 0x77,
    XBEGIN = 0xc7,
    XBEGIN_MODRM = 0xf8,
};

// What follows an opcode. The letters make the maps below read like the manual's.
enum layout {
    NOTHING = '.',
    IRREGULAR = '?',
    PREFIX = 'p',
    REX = 'x',
    REX2 = 'X',
    BYTE = 'b',
    FULL = 'f', // Two or four bytes, by the operand size.
    WIDEST = 'w',
    ADDRESS = 'a',
    ENTER = 'e',
    MODRM = 'm',
    MODRM_BYTE = 'B',
    MODRM_FULL = 'F',
    TEST_BYTE = 't', // Of this group, only `test` has an immediate.
    TEST_FULL = 'T',
    INDIRECT = 'i', // The group with indirect calls and jumps.
    SHORT_CONDITIONAL = 'k',
    NEAR_CONDITIONAL = 'K',
    SHORT_JUMP = 'j',
    NEAR_JUMP = 'J',
    NEAR_CALL = 'C',
    RETURN = 'r',
    RETURN_POPPING = 'R',
    SECOND_MAP = '0',
    THIRD_MAP = '8',
    THIRD_MAP_BYTE = 'A',
    VEX2 = '2',
    VEX3 = '3',
    EVEX = '4',
};

static const char first_map[] = "mmmmbf??mmmmbf?0"  // 00
                                "mmmmbf??mmmmbf??"  // 10
                                "mmmmbfp?mmmmbfp?"  // 20
                                "mmmmbfp?mmmmbfp?"  // 30
                                "xxxxxxxxxxxxxxxx"  // 40
                                "................"  // 50
                                "??4mppppfFbB...."  // 60
                                "kkkkkkkkkkkkkkkk"  // 70
                                "BF?Bmmmmmmmmmmm?"  // 80
                                "..........?....."  // 90
                                "aaaa....bf......"  // a0
                                "bbbbbbbbwwwwwwww"  // b0
                                "BBRr32BFe.Rr.b?r"  // c0
                                "mmmm?X?.mmmmmmmm"  // d0
                                "kkkkbbbbCJ?j...."  // e0
                                "p.pp..tT......mi"; // f0

static const char second_map[] = "mmmm?.....?.?m.?"  // 0f 00
                                 "mmmmmmmmmmmmmmmm"  // 0f 10
                                 "????????mmmmmmmm"  // 0f 20
                                 "......?.8?A?????"  // 0f 30
                                 "mmmmmmmmmmmmmmmm"  // 0f 40
                                 "mmmmmmmmmmmmmmmm"  // 0f 50
                                 "mmmmmmmmmmmmmmmm"  // 0f 60
                                 "BBBBmmm.????mmmm"  // 0f 70
                                 "KKKKKKKKKKKKKKKK"  // 0f 80
                                 "mmmmmmmmmmmmmmmm"  // 0f 90
                                 "...mBm??...mBmmm"  // 0f a0
                                 "mmmmmmmmmmBmmmmm"  // 0f b0
                                 "mmBmBBBm........"  // 0f c0
                                 "mmmmmmmmmmmmmmmm"  // 0f d0
                                 "mmmmmmmmmmmmmmmm"  // 0f e0
                                 "mmmmmmmmmmmmmmm?"; // 0f f0

struct opcode {
    const uint8_t *operands;
    char layout;
    bool has_short_operands, has_short_addresses, is_wide;
};

// LLVM, and so every count of instructions in a profile, takes a leading `lock`, `xacquire` or `xrelease` as an
// instruction of its own.
static bool is_lone_prefix(const uint8_t *bytes)
{
    if (bytes[0] != REPEAT && bytes[0] != REPEAT_UNEQUAL)
        return bytes[0] == LOCK;
    uint8_t next = bytes[1];
    bool is_pause = bytes[0] == REPEAT && next == NOP;
    bool is_exchange = (next & 0xfe) == 0x86 || (next & 0xf8) == NOP;
    bool is_store = (next & 0xfe) == 0x88 || (next & 0xfe) == 0xc6;
    return next == LOCK || (is_exchange && !is_pause) || (is_store && bytes[0] == REPEAT);
}

// APX's copies of the integer instructions, with `shld` and `shrd` moved to 24 and 2c.
static char promoted_layout(uint8_t code)
{
    if (code == 0x24 || code == 0x2c)
        return MODRM_BYTE;
    char layout = first_map[code];
    return layout == MODRM_BYTE || layout == MODRM_FULL || layout == TEST_BYTE || layout == TEST_FULL ? layout : MODRM;
}

static char vector_layout(unsigned map, uint8_t code)
{
    enum { MAP_0F = 1, MAP_0F38, MAP_0F3A, MAP_PROMOTED, MAP_HALF, MAP_HALF_MORE };
    switch (map) {
    case MAP_0F:
        if (code == VZEROUPPER)
            return NOTHING;
        return second_map[code] == MODRM_BYTE ? MODRM_BYTE : MODRM;
    case MAP_0F38:
    case MAP_HALF:
    case MAP_HALF_MORE:
        return MODRM;
    case MAP_0F3A:
        return MODRM_BYTE;
    case MAP_PROMOTED:
        return promoted_layout(code);
    default:
        return IRREGULAR;
    }
}

// Goes on from a first byte that only selects a map.
static void follow_escape(struct opcode *opcode)
{
    const uint8_t *at = opcode->operands;
    switch (opcode->layout) {
    case SECOND_MAP:
        opcode->layout = second_map[*at++];
        if (opcode->layout == THIRD_MAP || opcode->layout == THIRD_MAP_BYTE) {
            opcode->layout = opcode->layout == THIRD_MAP ? MODRM : MODRM_BYTE;
            at++;
        }
        break;
    case REX2:
        opcode->is_wide = at[0] & REX_WIDE;
        opcode->layout = (at[0] & REX2_SECOND_MAP ? second_map : first_map)[at[1]];
        at += 2;
        break;
    case VEX2:
        opcode->layout = vector_layout(1, at[1]);
        at += 2;
        break;
    case VEX3:
        opcode->layout = vector_layout(at[0] & 0x1f, at[2]);
        at += 3;
        break;
    case EVEX:
        opcode->layout = vector_layout(at[0] & 0x07, at[3]);
        opcode->has_short_operands = (at[1] & 0x83) == 1;
        at += 4;
        break;
    }
    opcode->operands = at;
}

static struct opcode read_opcode(const uint8_t *bytes)
{
    struct opcode opcode = {.operands = bytes};
    for (size_t i = 0; i < LONGEST_INSTRUCTION; i++) {
        uint8_t byte = *opcode.operands++;
        opcode.layout = first_map[byte];
        if (opcode.layout != PREFIX && opcode.layout != REX)
            break;
        opcode.is_wide = opcode.layout == REX && (byte & REX_WIDE);
        opcode.has_short_operands |= byte == OPERAND_SIZE;
        opcode.has_short_addresses |= byte == ADDRESS_SIZE;
    }
    follow_escape(&opcode);
    return opcode;
}

// The ModRM byte with its index byte and displacement.
static size_t modrm_size(const uint8_t *bytes)
{
    enum { MODE_PLAIN, MODE_BYTE, MODE_FULL, MODE_REGISTER, INDEXED = 4, NO_BASE = 5 };
    unsigned mode = bytes[0] >> 6;
    bool is_indexed = (mode != MODE_REGISTER) & ((bytes[0] & 7) == INDEXED);
    bool has_no_base = (mode == MODE_PLAIN) & ((bytes[is_indexed] & 7) == NO_BASE);
    return 1U + is_indexed + (mode == MODE_BYTE) + (sizeof(uint32_t) * ((mode == MODE_FULL) | has_no_base));
}

static uint8_t indirect_kind(unsigned group_member)
{
    enum { CALL = 2, FAR_CALL, JUMP, FAR_JUMP };
    if (group_member == CALL || group_member == FAR_CALL)
        return INSTRUCTION_CALL;
    return group_member == JUMP || group_member == FAR_JUMP ? INSTRUCTION_INDIRECT_JUMP : INSTRUCTION_PLAIN;
}

// Leaves the distance as it is encoded: from the end of the instruction.
static size_t direct_branch(const uint8_t *operands, size_t size, uint8_t kind, struct instruction *instruction)
{
    uint32_t bits = 0;
    memcpy(&bits, operands, sizeof bits);
    size_t spare_bits = (sizeof bits - size) * 8;
    instruction->distance = (int32_t)(bits << spare_bits) >> spare_bits;
    instruction->is_direct = true;
    instruction->kind = kind;
    return size;
}

// WINDOW if the opcode is irregular.
static size_t operands_size(const struct opcode *opcode, struct instruction *instruction)
{
    const uint8_t *operands = opcode->operands;
    size_t full = opcode->has_short_operands && !opcode->is_wide ? sizeof(uint16_t) : sizeof(uint32_t);
    unsigned group_member = (operands[0] >> 3) & 7;
    switch (opcode->layout) {
    case NOTHING:
        return 0;
    case BYTE:
        return 1;
    case FULL:
        return full;
    case WIDEST:
        return opcode->is_wide ? sizeof(uint64_t) : full;
    case ADDRESS:
        return opcode->has_short_addresses ? sizeof(uint32_t) : sizeof(uint64_t);
    case ENTER:
        return sizeof(uint16_t) + 1;
    case MODRM:
        return modrm_size(operands);
    case MODRM_BYTE:
        return modrm_size(operands) + 1;
    case MODRM_FULL:
        if (operands[-1] == XBEGIN && operands[0] == XBEGIN_MODRM)
            return 1 + direct_branch(operands + 1, full, INSTRUCTION_CONDITIONAL_JUMP, instruction);
        return modrm_size(operands) + full;
    case TEST_BYTE:
        return modrm_size(operands) + (group_member < 2);
    case TEST_FULL:
        return modrm_size(operands) + (group_member < 2 ? full : 0);
    case INDIRECT:
        instruction->kind = indirect_kind(group_member);
        return modrm_size(operands);
    case SHORT_CONDITIONAL:
        return direct_branch(operands, 1, INSTRUCTION_CONDITIONAL_JUMP, instruction);
    case NEAR_CONDITIONAL:
        return direct_branch(operands, full, INSTRUCTION_CONDITIONAL_JUMP, instruction);
    case SHORT_JUMP:
        return direct_branch(operands, 1, INSTRUCTION_DIRECT_JUMP, instruction);
    case NEAR_JUMP:
        return direct_branch(operands, full, INSTRUCTION_DIRECT_JUMP, instruction);
    case NEAR_CALL:
        return direct_branch(operands, full, INSTRUCTION_CALL, instruction);
    case RETURN:
    case RETURN_POPPING:
        instruction->kind = INSTRUCTION_RETURN;
        return opcode->layout == RETURN ? 0 : sizeof(uint16_t);
    default:
        return WINDOW;
    }
}

// Opened when it is first needed, which for most code is never.
struct capstone {
    csh handle;
    cs_insn *result;
};

// No irregular instruction branches. Zero if the bytes are none.
static size_t irregular_size(struct capstone *capstone, const uint8_t *bytes)
{
    if (!capstone->result) {
        if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone->handle) != CS_ERR_OK)
            memory_exhausted();
        // The printer of the default syntax sorts a global table on first use, without a lock.
        cs_option(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
        capstone->result = memory_require(cs_malloc(capstone->handle));
    }
    size_t left = LONGEST_INSTRUCTION;
    uint64_t address = 0;
    return cs_disasm_iter(capstone->handle, &bytes, &left, &address, capstone->result) ? capstone->result->size : 0;
}

static size_t measure(struct capstone *capstone, const uint8_t *bytes, struct instruction *instruction)
{
    if (is_lone_prefix(bytes))
        return 1;
    struct opcode opcode = read_opcode(bytes);
    size_t size = (size_t)(opcode.operands - bytes) + operands_size(&opcode, instruction);
    return size <= LONGEST_INSTRUCTION ? size : irregular_size(capstone, bytes);
}

void x86_decode(struct bytes code, size_t length, uint64_t address, struct instructions *instructions)
{
    struct capstone capstone = {0};
    uint8_t padded[WINDOW];
    for (size_t at = 0; at < length;) {
        const uint8_t *bytes = code.data + at;
        size_t left = code.size - at;
        if (left < WINDOW)
            bytes = memcpy(memset(padded, 0, sizeof padded), bytes, left);
        struct instruction instruction = {.address = address + at};
        size_t size = measure(&capstone, bytes, &instruction);
        if (!size || size > left) {
            at++;
            continue;
        }
        instruction.size = (uint8_t)size;
        instruction.distance = (int32_t)((uint32_t)instruction.distance + size);
        vector_push(instructions, instruction);
        at += size;
    }
    if (capstone.result) {
        cs_free(capstone.result, 1);
        cs_close(&capstone.handle);
    }
}

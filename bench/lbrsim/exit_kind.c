#include "exit_kind.h"

#include <stdbool.h>
#include <string.h>

static bool is_x86_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    bool is_rex = (byte & 0xf0) == 0x40;
    return is_rex || memchr(legacy, byte, sizeof legacy);
}

enum exit_kind exit_kind_x86(const uint8_t *bytes, size_t size)
{
    for (; size > 1 && is_x86_prefix(*bytes); size--)
        bytes++;
    int opcode = bytes[0];
    int next = size > 1 ? bytes[1] : 0;
    int extension = (next >> 3) & 7;
    if (opcode == 0xe8 || (opcode == 0xff && (extension == 2 || extension == 3)))
        return CALL;
    if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xff && (extension == 4 || extension == 5)))
        return JUMP;
    if (opcode == 0xc2 || opcode == 0xc3)
        return RETURN;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || (opcode == 0x0f && (next & 0xf0) == 0x80))
        return CONDITIONAL;
    return FALLS_THROUGH;
}

enum exit_kind exit_kind_aarch64(const uint8_t *bytes)
{
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    if ((word & 0x7c000000) == 0x14000000) // b, bl
        return word >> 31 ? CALL : JUMP;
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) // b.cond, cbz, tbz
        return CONDITIONAL;
    if ((word & 0xfe800000) != 0xd6000000)
        return FALLS_THROUGH;
    static const enum exit_kind through_register[] = {JUMP, CALL, RETURN, FALLS_THROUGH};
    return through_register[(word >> 21) & 3];
}

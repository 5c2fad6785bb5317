// How control leaves a block, told from the block's last instruction.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum exit_kind { FALLS_THROUGH, CONDITIONAL, JUMP, CALL, RETURN };

enum exit_kind exit_kind_x86(const uint8_t *bytes, size_t size);
enum exit_kind exit_kind_aarch64(const uint8_t *bytes);

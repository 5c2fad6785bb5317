// The input is code, for each architecture in turn.
#include <assert.h>

#include "base/vector.h"
#include "formats/binary/instruction.h"

static void check_and_free(struct instructions *instructions, size_t size)
{
    uint64_t end = 0;
    for (size_t i = 0; i < instructions->count; i++) {
        const struct instruction *instruction = &instructions->items[i];
        assert(instruction->size && instruction->address >= end);
        end = instruction->address + instruction->size;
    }
    assert(end <= size);
    vector_free(instructions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct instructions instructions = {0};
    x86_decode((struct bytes){data, size}, size, 0, &instructions);
    check_and_free(&instructions, size);
    aarch64_decode((struct bytes){data, size}, size, 0, &instructions);
    check_and_free(&instructions, size);
    return 0;
}

#include "stages/program/digest.h"

#include <xxhash.h>

#include "stages/program/internal.h"

uint64_t program_code_digest(const struct program *program)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < program->pieces.count; i++) {
        const struct code_piece *piece = &program->pieces.items[i];
        hash = XXH3_64bits_withSeed(piece->bytes.data, piece->end - piece->start, hash + piece->start);
    }
    return hash;
}

uint64_t program_function_digest(struct program *program)
{
    shared_work_join(&program->loading);
    uint64_t hash = 0;
    for (size_t i = 0; i < program->index.by_start.count; i++) {
        struct range_start function = program->index.by_start.items[i];
        hash = mix_bits(hash + 2 * function.start + (function.range->body != NULL));
    }
    return hash;
}

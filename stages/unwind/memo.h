// Remembers the answer to a question about an address. Unlike a map, it finds one in a single cache line, which can
// be fetched ahead, and nearly always at the first try.
#pragma once

#include "base/numbers.h"
#include "stages/program/program.h"

struct memo_slot {
    uint64_t inverted_address; // Zero in a free slot.
    uint64_t answer;
};

struct memo {
    struct program *program;
    uint64_t (*ask)(struct program *program, uint64_t address);
    struct memo_slot *slots;
    size_t used;
    unsigned slot_bits;
};

struct memo memo_create(struct program *program, uint64_t (*ask)(struct program *program, uint64_t address));
void memo_free(struct memo *memo);

static inline struct memo_slot *memo_home(const struct memo *memo, uint64_t address)
{
    return &memo->slots[hash_to_bits(address, memo->slot_bits)];
}

uint64_t memo_search(struct memo *memo, uint64_t address);

static inline uint64_t memo_answer(struct memo *memo, uint64_t address)
{
    const struct memo_slot *slot = memo_home(memo, address);
    bool is_home = slot->inverted_address == ~address && address != UINT64_MAX;
    return UNLIKELY(!is_home) ? memo_search(memo, address) : slot->answer;
}

#include "stages/unwind/memo.h"

enum { FIRST_SLOT_BITS = 6, SLOTS_PER_ANSWER = 4 };

static size_t slot_count(const struct memo *memo)
{
    return (size_t)1 << memo->slot_bits;
}

struct memo memo_create(struct program *program, uint64_t (*ask)(struct program *program, uint64_t address))
{
    struct memo memo = {.program = program, .ask = ask, .slot_bits = FIRST_SLOT_BITS};
    memo.slots = allocate_zeroed(struct memo_slot, slot_count(&memo));
    return memo;
}

void memo_free(struct memo *memo)
{
    free(memo->slots);
}

static struct memo_slot *probe(const struct memo *memo, uint64_t address)
{
    size_t at = (size_t)(memo_home(memo, address) - memo->slots);
    while (memo->slots[at].inverted_address && memo->slots[at].inverted_address != ~address)
        at = (at + 1) & (slot_count(memo) - 1);
    return &memo->slots[at];
}

static void grow(struct memo *memo)
{
    struct memo old = *memo;
    memo->slot_bits++;
    memo->slots = allocate_zeroed(struct memo_slot, slot_count(memo));
    for (size_t i = 0; i < slot_count(&old); i++)
        if (old.slots[i].inverted_address)
            *probe(memo, ~old.slots[i].inverted_address) = old.slots[i];
    memo_free(&old);
}

uint64_t memo_search(struct memo *memo, uint64_t address)
{
    struct memo_slot *slot = probe(memo, address);
    if (slot->inverted_address)
        return slot->answer;
    uint64_t answer = memo->ask(memo->program, address);
    *slot = (struct memo_slot){~address, answer};
    memo->used += slot->inverted_address != 0;
    if (memo->used * SLOTS_PER_ANSWER > slot_count(memo))
        grow(memo);
    return answer;
}

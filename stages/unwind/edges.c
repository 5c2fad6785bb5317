#include "stages/unwind/edges.h"

#include "stages/program/code.h"

enum { FIRST_SLOT_BITS = 8, HASH_BITS = 64 };

static const struct instruction *instruction_at(struct program *program, uint64_t address)
{
    return address == ADDRESS_OUTSIDE ? NULL : code_at(program, address);
}

uint64_t call_before(struct program *program, uint64_t return_address)
{
    if (!instruction_at(program, return_address))
        return ADDRESS_OUTSIDE;
    const struct instruction *before = code_before(program, return_address);
    return before && before->kind == INSTRUCTION_CALL ? before->address : NO_CALL;
}

static enum step step_of(struct program *program, const struct instruction *source, uint64_t target)
{
    if (!source)
        return call_before(program, target) == NO_CALL ? STEP_CALL : STEP_RETURN;
    if (source->kind == INSTRUCTION_CALL)
        return STEP_CALL;
    return source->kind == INSTRUCTION_RETURN ? STEP_RETURN : STEP_JUMP;
}

static struct edge_slot classify(struct edge_table *table, struct edge_key key)
{
    const struct instruction *source = instruction_at(table->program, key.from);
    bool enters_code = instruction_at(table->program, key.to) != NULL;
    if (!source && !enters_code)
        return (struct edge_slot){.key = key, .step = STEP_IGNORED};

    bool starts_in_code = instruction_at(table->program, key.older_target) != NULL;
    bool has_range = source && starts_in_code && code_falls_through(table->program, key.older_target, key.from);
    struct edge edge = {{NO_PAIR, NO_PAIR}};
    if (has_range)
        edge.pairs[PAIR_RANGE] = (struct address_pair){key.older_target, key.from};
    if (enters_code)
        edge.pairs[PAIR_BRANCH] = (struct address_pair){source ? key.from : ADDRESS_OUTSIDE, key.to};
    uint32_t id = trie_edge(table->trie, edge);
    while (table->chainless_counts.count <= id)
        vector_push(&table->chainless_counts, 0);
    return (struct edge_slot){
        .key = key,
        .edge = id,
        .step = (uint8_t)step_of(table->program, source, key.to),
        .from_outside = !source,
        .has_bad_range = !has_range && (source || starts_in_code),
    };
}

static struct edge_slot *probe(const struct edge_table *table, struct edge_key key)
{
    size_t at = edge_home(key, table->shift);
    while (table->slots[at].step != STEP_FREE_SLOT && !edge_slot_holds(&table->slots[at], key))
        at = (at + 1) & (table->slot_count - 1);
    return &table->slots[at];
}

const struct edge_slot *edge_table_search(struct edge_table *table, uint64_t from, uint64_t to, uint64_t older_target)
{
    struct edge_key key = {from, to, older_target};
    struct edge_slot *slot = probe(table, key);
    if (slot->step == STEP_FREE_SLOT) {
        *slot = classify(table, key);
        table->used++;
    }
    return slot;
}

void edge_table_grow(struct edge_table *table, size_t extra)
{
    struct edge_slot *old = table->slots;
    size_t old_count = table->slot_count;
    unsigned bits = FIRST_SLOT_BITS;
    while (((size_t)1 << bits) / 3 < table->used + extra)
        bits++;
    table->slot_count = (size_t)1 << bits;
    table->shift = HASH_BITS - bits;
    table->slots = allocate_zeroed(struct edge_slot, table->slot_count);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].step != STEP_FREE_SLOT)
            *probe(table, old[i].key) = old[i];
    free(old);
}

void edge_table_free(struct edge_table *table)
{
    free(table->slots);
    vector_free(&table->chainless_counts);
}

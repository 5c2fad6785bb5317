#include "stages/unwind/edges.h"

#include "stages/program/code.h"

enum { FIRST_SLOT_BITS = 8, HASH_BITS = 64, SLOTS_PER_EDGE = 4 };

static const struct instruction *instruction_at(struct program *program, uint64_t address)
{
    return address == ADDRESS_OUTSIDE ? NULL : code_at(program, address);
}

static uint64_t call_before_code(struct program *program, uint64_t return_address)
{
    const struct instruction *before = code_before(program, return_address);
    return before && before->kind == INSTRUCTION_CALL ? before->address : NO_CALL;
}

uint64_t call_before(struct program *program, uint64_t return_address)
{
    return instruction_at(program, return_address) ? call_before_code(program, return_address) : ADDRESS_OUTSIDE;
}

struct range_facts {
    const struct instruction *last; // Null if it is outside.
    bool starts_in_code, falls_through;
};

static struct range_facts examine_range(struct program *program, uint64_t start, uint64_t end)
{
    struct instruction_run run = start == ADDRESS_OUTSIDE ? (struct instruction_run){0} : code_run_from(program, start);
    if (!run.count || run.items[0].address != start)
        return (struct range_facts){instruction_at(program, end), false, false};
    // Nearly every range is a few instructions of one symbol, which spares two searches.
    size_t at = 0;
    while (at + 1 < run.count && run.items[at].address < end && run.items[at].kind < INSTRUCTION_DIRECT_JUMP)
        at++;
    if (run.items[at].address == end)
        return (struct range_facts){&run.items[at], true, true};
    const struct instruction *last = instruction_at(program, end);
    return (struct range_facts){last, true, last && code_falls_through(program, start, end)};
}

static struct known_edge classify(struct edge_table *table, struct edge_key key)
{
    struct range_facts range = examine_range(table->program, key.older_target, key.from);
    const struct instruction *source = range.last;
    bool enters_code = instruction_at(table->program, key.to) != NULL;
    struct known_edge known = {
        .key = key,
        .call = source ? key.from : ADDRESS_OUTSIDE,
        .is_counted = source || enters_code,
        .is_call = source && source->kind == INSTRUCTION_CALL,
        .is_return = source && source->kind == INSTRUCTION_RETURN,
        .from_outside = !source,
        .has_bad_range = !range.falls_through && (source || range.starts_in_code),
    };
    if (!known.is_counted)
        return known;

    struct edge edge = {{NO_PAIR, NO_PAIR}};
    if (range.falls_through)
        edge.pairs[PAIR_RANGE] = (struct address_pair){key.older_target, key.from};
    if (enters_code)
        edge.pairs[PAIR_BRANCH] = (struct address_pair){known.call, key.to};
    known.edge = trie_add_edge(table->trie, edge);

    if (known.is_return || !source) {
        uint64_t call = enters_code ? call_before_code(table->program, key.to) : ADDRESS_OUTSIDE;
        known.is_call = !source && call == NO_CALL;
        known.is_return = !known.is_call;
        known.call = known.is_call ? ADDRESS_OUTSIDE : call;
    }
    return known;
}

static inline size_t home_of(struct edge_key key, unsigned slot_bits)
{
    return (key.from * UINT64_C(0x9e3779b97f4a7c15) + key.to * UINT64_C(0xd6e8feb86659fd93) +
            key.older_target * UINT64_C(0xa0761d6478bd642f)) >>
           (HASH_BITS - slot_bits);
}

static inline bool keys_equal(struct edge_key left, struct edge_key right)
{
    return !((left.from ^ right.from) | (left.to ^ right.to) | (left.older_target ^ right.older_target));
}

static uint32_t *probe(const struct edge_table *table, struct edge_key key)
{
    size_t at = home_of(key, table->slot_bits);
    while (table->slots[at] && !keys_equal(table->edges.items[table->slots[at]].key, key))
        at = (at + 1) & (((size_t)1 << table->slot_bits) - 1);
    return &table->slots[at];
}

static void index_edges(struct edge_table *table, unsigned slot_bits)
{
    free(table->slots);
    table->slot_bits = slot_bits;
    table->slots = allocate_zeroed(uint32_t, (size_t)1 << slot_bits);
    for (size_t i = 1; i < table->edges.count; i++)
        *probe(table, table->edges.items[i].key) = (uint32_t)i;
}

struct edge_table edge_table_create(struct program *program, struct trie *trie)
{
    struct edge_table table = {.program = program, .trie = trie};
    vector_push(&table.edges, (struct known_edge){.key = {ADDRESS_OUTSIDE, ADDRESS_OUTSIDE, NO_OLDER_TARGET}});
    index_edges(&table, FIRST_SLOT_BITS);
    return table;
}

void edge_table_free(struct edge_table *table)
{
    free(table->slots);
    vector_free(&table->edges);
}

static uint32_t find_or_add(struct edge_table *table, struct edge_key key)
{
    uint32_t *slot = probe(table, key);
    if (*slot)
        return *slot;
    size_t index = table->edges.count;
    if (index == UINT32_MAX)
        memory_exhausted();
    vector_push(&table->edges, classify(table, key));
    *slot = (uint32_t)index;
    if (index * SLOTS_PER_EDGE >> table->slot_bits)
        index_edges(table, table->slot_bits + 1);
    return (uint32_t)index;
}

void edge_table_identify(struct edge_table *table, struct visit *visits, size_t count)
{
    // Nothing in this loop waits for memory, so its misses overlap.
    const uint32_t *slots = table->slots;
    const struct known_edge *edges = table->edges.items;
    unsigned slot_bits = table->slot_bits;
    for (size_t i = 0; i < count; i++) {
        uint32_t guess = visits[i].known = slots[home_of(visits[i].key, slot_bits)];
        __builtin_prefetch(&edges[guess]);
        __builtin_prefetch(&edges[guess].is_return);
    }
    for (struct visit *visit = visits, *end = visits + count; visit < end; visit++) {
        const struct known_edge *known = &edges[visit->known];
        if (__builtin_expect(!keys_equal(known->key, visit->key), false)) {
            visit->known = find_or_add(table, visit->key);
            edges = table->edges.items;
            known = &edges[visit->known];
        }
        if (known->has_bad_range > known->is_counted && visit + 1 < end && visit[1].sample == visit->sample)
            visit[1].key.older_target = visit->key.older_target;
    }
}

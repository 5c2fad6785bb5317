#include "stages/unwind/edges.h"

#include "stages/program/code.h"

enum { FIRST_SLOT_BITS = 8, HASH_BITS = 64, SLOTS_PER_EDGE = 4 };

_Static_assert(sizeof(struct known_edge) == CACHE_LINE, "an edge costs one cache miss");

static uint64_t call_before_code(struct program *program, uint64_t return_address)
{
    const struct instruction *before = code_before(program, return_address);
    return before && before->kind == INSTRUCTION_CALL ? before->address : NO_CALL;
}

uint64_t call_before(struct program *program, uint64_t return_address)
{
    return code_at(program, return_address) ? call_before_code(program, return_address) : ADDRESS_OUTSIDE;
}

struct range_facts {
    const struct instruction *last; // Null if it is outside.
    bool starts_in_code, falls_through;
};

static struct range_facts examine_range(struct program *program, uint64_t start, uint64_t end)
{
    struct instruction_run run = start == ADDRESS_OUTSIDE ? (struct instruction_run){0} : code_run_from(program, start);
    if (!run.count || run.items[0].address != start)
        return (struct range_facts){code_at(program, end), false, false};
    // Nearly every range is a few instructions of one symbol, which spares two searches.
    size_t at = 0;
    while (at + 1 < run.count && run.items[at].address < end && run.items[at].kind < INSTRUCTION_DIRECT_JUMP)
        at++;
    if (run.items[at].address == end)
        return (struct range_facts){&run.items[at], true, true};
    const struct instruction *last = code_at(program, end);
    return (struct range_facts){last, true, last && code_falls_through(program, start, end)};
}

static struct known_edge classify(struct edge_table *table, struct edge_key key)
{
    struct range_facts range = examine_range(table->program, key.older_target, key.from);
    const struct instruction *source = range.last;
    bool enters_code = code_at(table->program, key.to) != NULL;
    struct known_edge known = {
        .key = key,
        .call = source ? key.from : ADDRESS_OUTSIDE,
        .is_counted = source || enters_code,
        .is_call = source && source->kind == INSTRUCTION_CALL,
        .is_return = source && source->kind == INSTRUCTION_RETURN,
        .from_outside = !source,
        .has_bad_range = !range.falls_through && (source || (range.starts_in_code && enters_code)),
        .continues_range = range.starts_in_code && !source && !enters_code,
    };
    struct edge edge = {{NO_PAIR, NO_PAIR}};
    if (range.falls_through)
        edge.pairs[PAIR_RANGE] = (struct address_pair){key.older_target, key.from};
    if (enters_code)
        edge.pairs[PAIR_BRANCH] = (struct address_pair){known.call, key.to};
    known.has_pair = range.falls_through || enters_code;
    trie_add_edge(table->trie, edge);

    if (known.is_return || (!source && enters_code)) {
        uint64_t call = enters_code ? call_before_code(table->program, key.to) : ADDRESS_OUTSIDE;
        known.is_call = !source && call == NO_CALL;
        known.is_return = !known.is_call;
        known.call = known.is_call ? ADDRESS_OUTSIDE : call;
    }
    return known;
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (HASH_BITS - bits);
}

static inline size_t home_of(struct edge_key key, unsigned slot_bits)
{
    enum { THIRD = HASH_BITS / 3 };
    uint64_t folded = key.from + rotate(key.to, THIRD) + rotate(key.older_target, 2 * THIRD);
    return hash_to_bits(folded, slot_bits);
}

static inline bool keys_equal(struct edge_key left, struct edge_key right)
{
    return left.from == right.from && left.to == right.to && left.older_target == right.older_target;
}

static uint32_t *probe(const struct edge_table *table, struct edge_key key)
{
    size_t at = home_of(key, table->slot_bits);
    while (table->slots[at] && !keys_equal(table->edges[table->slots[at]].key, key))
        at = (at + 1) & (((size_t)1 << table->slot_bits) - 1);
    return &table->slots[at];
}

static void make_room(struct edge_table *table, unsigned slot_bits)
{
    size_t slot_count = (size_t)1 << slot_bits;
    struct known_edge *edges = allocate_aligned(struct known_edge, slot_count / SLOTS_PER_EDGE);
    if (table->edges)
        memcpy(edges, table->edges, table->edge_count * sizeof *edges);
    free(table->edges);
    table->edges = edges;
    free(table->slots);
    table->slot_bits = slot_bits;
    uint32_t *slots = table->slots = allocate_zeroed(uint32_t, slot_count);
    for (uint32_t i = 1; i < table->edge_count; i++) {
        size_t at = home_of(table->edges[i].key, slot_bits);
        while (slots[at])
            at = (at + 1) & (slot_count - 1);
        slots[at] = i;
    }
}

struct edge_table edge_table_create(struct program *program, struct trie *trie)
{
    struct edge_table table = {.program = program, .trie = trie};
    table.first_edge = trie_add_edge(trie, (struct edge){{NO_PAIR, NO_PAIR}});
    make_room(&table, FIRST_SLOT_BITS);
    table.edges[table.edge_count++] = (struct known_edge){.key = {ADDRESS_OUTSIDE, ADDRESS_OUTSIDE, NO_OLDER_TARGET}};
    return table;
}

void edge_table_finish(struct edge_table *table)
{
    struct counters *counters = &table->trie->counters;
    for (uint32_t i = 0; i < table->edge_count; i++) {
        const struct known_edge *known = &table->edges[i];
        uint32_t edge = table->first_edge + i;
        if (known->recent_count)
            counters_add(counters, (struct counter){known->recent_node, edge, known->recent_count});
        for (uint32_t flat = 0; known->has_pair && flat < COUNT_OF(known->flat_counts); flat++)
            if (known->flat_counts[flat])
                counters_add(counters, (struct counter){ROOT_UNRELIABLE_CHAIN + flat, edge, known->flat_counts[flat]});
    }
    free(table->slots);
    free(table->edges);
}

static __attribute__((noinline)) uint32_t find_or_add(struct edge_table *table, const struct branch *branch,
                                                      uint64_t older_target)
{
    struct edge_key key = {branch->from, branch->to, older_target};
    uint32_t *slot = probe(table, key);
    if (*slot)
        return *slot;
    uint32_t index = *slot = table->edge_count++;
    table->edges[index] = classify(table, key);
    if ((size_t)table->edge_count * SLOTS_PER_EDGE >> table->slot_bits)
        make_room(table, table->slot_bits + 1);
    return index;
}

void edge_table_guess(const struct edge_table *table, const struct sample *sample, uint32_t *guesses)
{
    const uint32_t *slots = table->slots;
    const struct known_edge *edges = table->edges;
    const struct branch *branches = sample->branches;
    unsigned slot_bits = table->slot_bits;
    uint64_t older_target = NO_OLDER_TARGET;
#pragma GCC unroll 2
    for (size_t i = sample->branch_count; i-- > 0;) {
        struct edge_key key = {branches[i].from, branches[i].to, older_target};
        guesses[i] = slots[home_of(key, slot_bits)];
        __builtin_prefetch(&edges[guesses[i]]);
        older_target = key.to;
    }
}

// Inlined, so that the choice is made outside the loop.
static inline __attribute__((always_inline)) void confirm(struct edge_table *table, const struct sample *sample,
                                                          uint32_t *guesses, bool counts, size_t flat, uint64_t weight)
{
    struct known_edge *edges = table->edges;
    const struct branch *branches = sample->branches;
    uint64_t older_target = NO_OLDER_TARGET;
    for (size_t i = sample->branch_count; i-- > 0;) {
        struct known_edge *edge = &edges[guesses[i]];
        uint64_t target = branches[i].to;
        if (UNLIKELY(edge->key.from != branches[i].from) || UNLIKELY(edge->key.to != target) ||
            UNLIKELY(edge->key.older_target != older_target) || UNLIKELY(edge->continues_range)) {
            guesses[i] = find_or_add(table, &branches[i], older_target);
            edges = table->edges;
            edge = &edges[guesses[i]];
            target = edge->continues_range ? older_target : branches[i].to;
        }
        if (counts)
            add_count(&edge->flat_counts[flat], weight);
        older_target = target;
    }
}

void edge_table_confirm(struct edge_table *table, const struct sample *sample, uint32_t *guesses)
{
    confirm(table, sample, guesses, false, 0, 0);
}

void edge_table_count_flat(struct edge_table *table, const struct sample *sample, uint32_t *guesses,
                           enum stack_root root, uint64_t weight)
{
    confirm(table, sample, guesses, true, root - ROOT_UNRELIABLE_CHAIN, weight);
}

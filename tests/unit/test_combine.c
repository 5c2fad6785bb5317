// However increments are spread over tries and threads, their combination is the same, and has their sums.
// The end-to-end tests also run this under ThreadSanitizer.
#include "tests/unit/unit.h"

#include "formats/counts/counts_file.h"
#include "stages/combine/combine.h"

enum { INCREMENT_COUNT = 30000, DEEPEST = 9, CALL_SITES = 5, ADDRESSES = 300, MOST_TRIES = 9, DEEP_STACK = 200000 };

// Stands for a stack, a pair and their kind, so that a sum over counts shows if any was misplaced.
static uint64_t fingerprint(uint64_t stack, enum pair_kind kind, struct address_pair pair)
{
    return mix_bits(mix_bits(stack + pair.from) + pair.to * PAIR_KIND_COUNT + kind);
}

// Returns the increment's share of the sum of fingerprints.
static uint64_t add_increment(struct trie *trie, uint64_t number)
{
    uint64_t state = number << 32;
    uint32_t node = (uint32_t)random_below(&state, ROOT_COUNT);
    uint64_t stack = node;
    for (uint64_t depth = node < ROOT_UNRELIABLE_CHAIN ? random_below(&state, DEEPEST) : 0; depth > 0; depth--) {
        uint64_t call = 0x1000 + random_below(&state, CALL_SITES);
        trie_push(trie, node, 0x9000 + number); // A stack that gets no count must leave no trace.
        node = trie_push(trie, node, call);
        stack = mix_bits(stack ^ call);
    }
    enum pair_kind kind = (enum pair_kind)random_below(&state, PAIR_KIND_COUNT);
    uint64_t from = 0x2000 + random_below(&state, ADDRESSES);
    struct address_pair pair = {from, from + random_below(&state, 3)};
    uint64_t count = 1 + random_below(&state, 100);
    trie_count_pair(trie, node, kind, pair, count);
    trie_count_address(trie, from, count);
    return count * fingerprint(stack, kind, pair);
}

static uint64_t sum_of_fingerprints(const struct counts *counts)
{
    uint64_t sum = 0;
    uint64_t *stacks = allocate(uint64_t, counts->stacks.count);
    for (size_t i = 0; i < counts->stacks.count; i++) {
        struct stack stack = counts->stacks.items[i];
        assert_true(stack.call_address < 0x9000);
        stacks[i] = i < ROOT_COUNT ? i : mix_bits(stacks[stack.parent] ^ stack.call_address);
        for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++) {
            const struct pair_counts *counted = &counts->by_kind[kind];
            for (size_t at = counted->first_tally[i]; at < counted->first_tally[i + 1]; at++) {
                struct tally tally = counted->tallies.items[at];
                sum += tally.count * fingerprint(stacks[i], kind, counted->pairs.items[tally.pair]);
            }
        }
    }
    free(stacks);
    return sum;
}

// Turns what a trie has into counts, and gives those to a new trie, as if they came from a file.
static void round_trip(struct trie **trie)
{
    struct counts counts = combine_tries(trie, 1, 1);
    *trie = trie_create();
    trie_add_counts(*trie, &counts, 1);
}

static struct buffer spread_and_combine(size_t trie_count, int threads)
{
    struct trie *tries[MOST_TRIES + 1] = {0};
    for (size_t i = 0; i < trie_count; i++)
        tries[i + 1] = trie_create();
    uint64_t expected = 0;
    uint64_t state = trie_count;
    for (uint64_t i = 0; i < INCREMENT_COUNT; i++) {
        struct trie **trie = &tries[1 + random_below(&state, trie_count)];
        expected += add_increment(*trie, threads % 2 ? i : INCREMENT_COUNT - 1 - i);
        if (trie_count > 2 && random_below(&state, INCREMENT_COUNT) < trie_count)
            round_trip(trie);
    }
    struct counts counts = combine_tries(tries, trie_count + 1, threads);
    assert_int_equal(sum_of_fingerprints(&counts), expected);
    struct buffer encoded = {0};
    counts_encode(&counts, (struct bytes){0}, &encoded);
    counts_free(&counts);
    return encoded;
}

static void any_spread_gives_the_same_bytes(void **unused)
{
    (void)unused;
    static const struct {
        size_t tries;
        int threads;
    } spreads[] = {{1, 2}, {2, 2}, {3, 4}, {7, 7}, {MOST_TRIES, 3}};
    struct buffer expected = spread_and_combine(1, 1);
    for (size_t i = 0; i < COUNT_OF(spreads); i++) {
        struct buffer actual = spread_and_combine(spreads[i].tries, spreads[i].threads);
        assert_true(bytes_equal(buffer_bytes(&actual), buffer_bytes(&expected)));
        buffer_free(&actual);
    }
    buffer_free(&expected);
}

static void counts_stick_at_the_largest_value_on_a_deep_stack(void **unused)
{
    (void)unused;
    struct trie *tries[] = {trie_create(), trie_create()};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        uint32_t node = ROOT_CHAIN;
        for (size_t depth = 0; depth < DEEP_STACK; depth++)
            node = trie_push(tries[i], node, 0x1000);
        trie_count_pair(tries[i], node, PAIR_RANGE, (struct address_pair){0x10, 0x20}, UINT64_MAX / 2 + 1);
    }
    struct counts counts = combine_tries(tries, COUNT_OF(tries), 2);
    assert_int_equal(counts.stacks.count, ROOT_COUNT + DEEP_STACK);
    assert_int_equal(counts.ranges.tallies.count, 1);
    assert_int_equal(counts.ranges.tallies.items[0].count, UINT64_MAX);
    counts_free(&counts);
}

static void repeated_counters_take_no_more_room(void **unused)
{
    (void)unused;
    enum { REPEATS = 4000 };
    struct trie *trie = trie_create();
    for (uint64_t repeat = 0; repeat < REPEATS; repeat++)
        for (uint64_t from = 2; from < 2 + ADDRESSES; from++)
            trie_count_pair(trie, ROOT_CHAIN, PAIR_RANGE, (struct address_pair){from, from}, from);
    size_t room = 0;
    for (size_t i = 0; i < COUNTER_LIST_COUNT; i++)
        room += trie->counters.lists[i].capacity;
    assert_true(room < (size_t)REPEATS * ADDRESSES / 4);
    struct counts counts = combine_tries(&trie, 1, 2);
    assert_int_equal(counts.ranges.tallies.count, ADDRESSES);
    for (size_t i = 0; i < ADDRESSES; i++)
        assert_int_equal(counts.ranges.tallies.items[i].count, (i + 2) * REPEATS);
    counts_free(&counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_spread_gives_the_same_bytes),
        cmocka_unit_test(counts_stick_at_the_largest_value_on_a_deep_stack),
        cmocka_unit_test(repeated_counters_take_no_more_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

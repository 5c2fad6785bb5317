#include "formats/counts/counts_sum.h"

enum { LEFT, RIGHT, SIDES };

// For each stack or pair of each side, its index in the sum.
struct places {
    uint32_t *of[SIDES];
};

static struct places allocate_places(size_t left_count, size_t right_count)
{
    if (left_count + right_count >= UINT32_MAX)
        memory_exhausted();
    return (struct places){{allocate(uint32_t, left_count), allocate(uint32_t, right_count)}};
}

static void free_places(struct places places)
{
    free(places.of[LEFT]);
    free(places.of[RIGHT]);
}

// Of two stacks that could come next in preorder, the one with the deeper parent does, and that is the later parent.
// But the roots stand before all others, and the first root's children come first.
static struct address_pair preorder_key(const struct counts *side, size_t index, const uint32_t *places)
{
    if (index == side->stacks.count)
        return (struct address_pair){UINT64_MAX, UINT64_MAX};
    uint32_t parent = places[side->stacks.items[index].parent];
    uint64_t rank = parent < ROOT_COUNT ? (uint64_t)UINT32_MAX + parent : UINT32_MAX - parent;
    return (struct address_pair){rank, side->stacks.items[index].call_address};
}

static struct places merge_stacks(const struct counts sides[SIDES], struct counts *sum)
{
    struct places places = allocate_places(sides[LEFT].stacks.count, sides[RIGHT].stacks.count);
    vector_reserve(&sum->stacks, sides[LEFT].stacks.count + sides[RIGHT].stacks.count);
    for (uint32_t root = 0; root < ROOT_COUNT; root++) {
        places.of[LEFT][root] = places.of[RIGHT][root] = root;
        vector_push(&sum->stacks, (struct stack){.parent = root});
    }
    size_t next[SIDES] = {ROOT_COUNT, ROOT_COUNT};
    while (next[LEFT] < sides[LEFT].stacks.count || next[RIGHT] < sides[RIGHT].stacks.count) {
        struct address_pair keys[SIDES] = {preorder_key(&sides[LEFT], next[LEFT], places.of[LEFT]),
                                           preorder_key(&sides[RIGHT], next[RIGHT], places.of[RIGHT])};
        uint32_t index = (uint32_t)sum->stacks.count++;
        for (size_t side = 0; side < SIDES; side++) {
            if (pair_before(keys[!side], keys[side]))
                continue;
            struct stack stack = sides[side].stacks.items[next[side]];
            sum->stacks.items[index] = (struct stack){places.of[side][stack.parent], stack.call_address};
            places.of[side][next[side]++] = index;
        }
    }
    vector_shrink(&sum->stacks);
    return places;
}

static struct places merge_pairs(const struct pair_counts *left, const struct pair_counts *right,
                                 struct pair_counts *sum)
{
    struct places places = allocate_places(left->pairs.count, right->pairs.count);
    vector_reserve(&sum->pairs, left->pairs.count + right->pairs.count);
    for (size_t in_left = 0, in_right = 0; in_left < left->pairs.count || in_right < right->pairs.count;) {
        bool takes_left = in_left < left->pairs.count;
        bool takes_right = in_right < right->pairs.count;
        if (takes_left && takes_right) {
            takes_left = !pair_before(right->pairs.items[in_right], left->pairs.items[in_left]);
            takes_right = !pair_before(left->pairs.items[in_left], right->pairs.items[in_right]);
        }
        sum->pairs.items[sum->pairs.count] = takes_left ? left->pairs.items[in_left] : right->pairs.items[in_right];
        if (takes_left)
            places.of[LEFT][in_left++] = (uint32_t)sum->pairs.count;
        if (takes_right)
            places.of[RIGHT][in_right++] = (uint32_t)sum->pairs.count;
        sum->pairs.count++;
    }
    vector_shrink(&sum->pairs);
    return places;
}

// One stack's tallies on one side.
struct tally_run {
    const struct tally *next, *end;
    const uint32_t *pairs;
};

static struct tally *merge_runs(struct tally_run left, struct tally_run right, struct tally *sum)
{
    while (left.next < left.end && right.next < right.end) {
        uint32_t left_pair = left.pairs[left.next->pair];
        uint32_t right_pair = right.pairs[right.next->pair];
        bool takes_left = left_pair <= right_pair;
        bool takes_right = right_pair <= left_pair;
        *sum++ = (struct tally){MIN(left_pair, right_pair),
                                saturating_add(pick_without_jump(takes_left, left.next->count, 0),
                                               pick_without_jump(takes_right, right.next->count, 0))};
        left.next += takes_left;
        right.next += takes_right;
    }
    for (struct tally_run rest = left.next < left.end ? left : right; rest.next < rest.end; rest.next++)
        *sum++ = (struct tally){rest.pairs[rest.next->pair], rest.next->count};
    return sum;
}

static void merge_tallies(const struct counts sides[SIDES], struct places stacks, size_t kind, struct counts *counts)
{
    struct pair_counts *sum = &counts->by_kind[kind];
    struct places pairs = merge_pairs(&sides[LEFT].by_kind[kind], &sides[RIGHT].by_kind[kind], sum);
    sum->first_tally = allocate_zeroed(size_t, counts->stacks.count + 1);
    vector_reserve(&sum->tallies, sides[LEFT].by_kind[kind].tallies.count + sides[RIGHT].by_kind[kind].tallies.count);
    size_t next[SIDES] = {0};
    for (size_t stack = 0; stack < counts->stacks.count; stack++) {
        struct tally_run runs[SIDES];
        for (size_t side = 0; side < SIDES; side++) {
            const struct pair_counts *own = &sides[side].by_kind[kind];
            size_t first = own->first_tally[next[side]];
            next[side] += next[side] < sides[side].stacks.count && stacks.of[side][next[side]] == stack;
            runs[side] = (struct tally_run){own->tallies.items + first,
                                            own->tallies.items + own->first_tally[next[side]], pairs.of[side]};
        }
        struct tally *end = merge_runs(runs[LEFT], runs[RIGHT], sum->tallies.items + sum->tallies.count);
        sum->first_tally[stack + 1] = sum->tallies.count = (size_t)(end - sum->tallies.items);
    }
    vector_shrink(&sum->tallies);
    free_places(pairs);
}

static void merge_addresses(const struct counts *left, const struct counts *right, struct counts *sum)
{
    for (size_t in_left = 0, in_right = 0; in_left < left->addresses.count || in_right < right->addresses.count;) {
        bool takes_left = in_right == right->addresses.count ||
                          (in_left < left->addresses.count &&
                           left->addresses.items[in_left].address < right->addresses.items[in_right].address);
        struct address_count next = takes_left ? left->addresses.items[in_left++] : right->addresses.items[in_right++];
        if (sum->addresses.count && vector_last(&sum->addresses).address == next.address)
            add_count(&vector_last(&sum->addresses).count, next.count);
        else
            vector_push(&sum->addresses, next);
    }
}

static size_t size_of(const struct counts *counts)
{
    return (counts->ranges.tallies.count + counts->branches.tallies.count + counts->addresses.count) *
           sizeof(struct tally);
}

static void merge_last_two(struct counts_sum *sum)
{
    struct counts *sides = &sum->parts.items[--sum->parts.count - 1];
    struct sample_account account = sides[LEFT].account;
    sample_account_add(&account, &sides[RIGHT].account, 1);
    struct counts merged = {0};
    if (size_of(&sides[LEFT]) && size_of(&sides[RIGHT])) {
        struct places stacks = merge_stacks(sides, &merged);
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            merge_tallies(sides, stacks, kind, &merged);
        free_places(stacks);
        merge_addresses(&sides[LEFT], &sides[RIGHT], &merged);
    } else {
        struct counts *kept = &sides[size_of(&sides[LEFT]) ? LEFT : RIGHT];
        merged = *kept;
        *kept = (struct counts){0};
    }
    counts_free(&sides[LEFT]);
    counts_free(&sides[RIGHT]);
    merged.account = account;
    sides[LEFT] = merged;
}

static void multiply(struct counts *counts, uint64_t weight)
{
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        for (size_t i = 0; i < counts->by_kind[kind].tallies.count; i++) {
            struct tally *tally = &counts->by_kind[kind].tallies.items[i];
            tally->count = saturating_multiply(tally->count, weight);
        }
    for (size_t i = 0; i < counts->addresses.count; i++)
        counts->addresses.items[i].count = saturating_multiply(counts->addresses.items[i].count, weight);
    for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
        counts->account.figures[figure] = saturating_multiply(counts->account.figures[figure], weight);
}

void counts_sum_add(struct counts_sum *sum, struct counts *counts, uint64_t weight)
{
    if (weight != 1)
        multiply(counts, weight);
    vector_push(&sum->parts, *counts);
    *counts = (struct counts){0};
    while (sum->parts.count > 1 &&
           size_of(&sum->parts.items[sum->parts.count - 2]) <= 2 * size_of(&vector_last(&sum->parts)))
        merge_last_two(sum);
}

void counts_sum_join(struct counts_sum *sum, struct counts_sum *other)
{
    for (size_t i = other->parts.count; i-- > 0;)
        counts_sum_add(sum, &other->parts.items[i], 1);
    vector_free(&other->parts);
}

struct counts counts_sum_take(struct counts_sum *sum)
{
    while (sum->parts.count > 1)
        merge_last_two(sum);
    struct counts counts = sum->parts.items[0];
    vector_free(&sum->parts);
    return counts;
}

size_t counts_sum_size(const struct counts_sum *sum)
{
    size_t size = 0;
    for (size_t i = 0; i < sum->parts.count; i++)
        size += size_of(&sum->parts.items[i]);
    return size;
}

void counts_sum_free(struct counts_sum *sum)
{
    for (size_t i = 0; i < sum->parts.count; i++)
        counts_free(&sum->parts.items[i]);
    vector_free(&sum->parts);
}

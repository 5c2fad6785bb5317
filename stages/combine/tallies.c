// Nothing here writes a large array at random, and the counters are never copied whole. Each list of them is sorted in
// place by shard, which is a run of stacks; then one thread collects a shard from all lists, and adds it up within the
// cache.
#include "stages/combine/tallies.h"

#include "base/sort.h"

enum { KEY_BITS = 64, MOST_SHARD_BITS = 9, DIGIT_BITS = 9, DIGIT_VALUES = 1 << DIGIT_BITS, SHARDS_PER_THREAD = 16 };

// From the top, a key holds a stack's place in its shard, a range and a branch. One past the last pair stands for none.
struct keyed_count {
    uint64_t key, count;
};

_Static_assert(sizeof(struct keyed_count) == sizeof(struct counter), "one takes the other's place");

typedef VECTOR(struct keyed_count) keyed_counts;

struct sharded_list {
    const struct keyed_count *items;
    uint32_t *starts; // By shard, and one more for the end.
};

struct sharding {
    struct counts *counts;
    unsigned pair_bits[PAIR_KIND_COUNT], shard_bits;
    size_t shard_count;
    VECTOR(struct sharded_list) lists;
};

struct shard_sums {
    VECTOR(struct tally) by_kind[PAIR_KIND_COUNT];
    size_t starts[PAIR_KIND_COUNT]; // Among all tallies.
};

// The bits that the numbers up to `most` need.
static unsigned bits_for(size_t most)
{
    return most ? KEY_BITS - (unsigned)__builtin_clzll(most) : 0;
}

static inline uint64_t low_bits(uint64_t word, unsigned count)
{
    return word & ((UINT64_C(1) << count) - 1);
}

static void turn_sizes_into_starts(uint32_t *sizes, size_t count)
{
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = sizes[i];
        sizes[i] = total;
        total += size;
    }
}

static struct sharded_list sort_by_shard(const struct sharding *sharding, const struct part *part, counter_list list,
                                         keyed_counts *spare)
{
    unsigned shard_bits = sharding->shard_bits;
    uint32_t *starts = allocate_zeroed(uint32_t, sharding->shard_count + 1);
    uint32_t *places = starts + 1; // Each ends as the start of the next shard.
    const uint32_t *stacks = part->lists[LIST_OF_STACKS].places;
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].node = stacks[list.items[i].node];
        places[list.items[i].node >> shard_bits]++;
    }
    turn_sizes_into_starts(places, sharding->shard_count);
    vector_reserve(spare, list.count);
    struct keyed_count *sorted = spare->items;
    const uint32_t *ranges = part->lists[PAIR_RANGE].places;
    const uint32_t *branches = part->lists[PAIR_BRANCH].places;
    size_t no_range = sharding->counts->ranges.pairs.count;
    size_t no_branch = sharding->counts->branches.pairs.count;
    unsigned range_bits = sharding->pair_bits[PAIR_RANGE];
    unsigned branch_bits = sharding->pair_bits[PAIR_BRANCH];
    for (size_t i = 0; i < list.count; i++) {
        struct counter counter = list.items[i];
        uint64_t key = low_bits(counter.node, shard_bits) << range_bits | MIN(ranges[counter.edge], no_range);
        key = key << branch_bits | MIN(branches[counter.edge], no_branch);
        sorted[places[counter.node >> shard_bits]++] = (struct keyed_count){key, counter.count};
    }
    return (struct sharded_list){memcpy(list.items, sorted, list.count * sizeof *sorted), starts};
}

static void collect_shard(const struct sharding *sharding, size_t shard, keyed_counts *collected)
{
    enum { AHEAD = 4 };
    const struct sharded_list *lists = sharding->lists.items;
    collected->count = 0;
    for (size_t i = 0, count = sharding->lists.count; i < count; i++) {
        struct sharded_list ahead = lists[MIN(i + AHEAD, count - 1)];
        __builtin_prefetch(ahead.items + ahead.starts[shard]);
        size_t size = lists[i].starts[shard + 1] - lists[i].starts[shard];
        vector_append(collected, lists[i].items + lists[i].starts[shard], size);
    }
    if (collected->count > UINT32_MAX)
        memory_exhausted();
}

// A radix sort by the keys' bits from `low` up to `high`.
static void sort_by_bits(keyed_counts *list, keyed_counts *spare, unsigned low, unsigned high)
{
    size_t count = list->count;
    spare->count = 0;
    vector_reserve(spare, count);
    for (unsigned shift = low; shift < high; shift += DIGIT_BITS) {
        const struct keyed_count *items = list->items;
        struct keyed_count *sorted = spare->items;
        uint32_t places[DIGIT_VALUES] = {0};
        for (size_t i = 0; i < count; i++)
            places[(items[i].key >> shift) % DIGIT_VALUES]++;
        turn_sizes_into_starts(places, DIGIT_VALUES);
        for (size_t i = 0; i < count; i++)
            sorted[places[(items[i].key >> shift) % DIGIT_VALUES]++] = items[i];
        keyed_counts unsorted = {list->items, 0, list->capacity};
        *list = (keyed_counts){sorted, count, spare->capacity};
        *spare = unsorted;
    }
}

// Adds up neighbours whose keys are equal after the shift, into `sums`, which may be the items. Returns how many.
static size_t add_up_neighbours(const struct keyed_count *items, size_t count, unsigned shift, struct keyed_count *sums)
{
    struct keyed_count sum = {count ? ~(items[0].key >> shift) : 0, 0};
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new = items[i].key >> shift != sum.key;
        sum.key = items[i].key >> shift;
        sum.count = saturating_add(pick_without_jump(is_new, 0, sum.count), items[i].count);
        distinct += is_new;
        sums[distinct - 1] = sum;
    }
    return distinct;
}

// The keys are distinct and in order, and each holds a stack and one pair. Leaves in `first_tally` where each stack's
// tallies end among those of the shard.
static void make_tallies(const struct sharding *sharding, size_t shard, enum pair_kind kind,
                         const struct keyed_count *items, size_t count, struct shard_sums *sums)
{
    const struct pair_counts *result = &sharding->counts->by_kind[kind];
    size_t *ends = result->first_tally + (shard << sharding->shard_bits) + 1;
    unsigned pair_bits = sharding->pair_bits[kind];
    size_t none = result->pairs.count;
    sums->by_kind[kind].count = 0;
    vector_reserve(&sums->by_kind[kind], count);
    struct tally *tallies = sums->by_kind[kind].items;
    size_t made = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t pair = low_bits(items[i].key, pair_bits);
        tallies[made] = (struct tally){(uint32_t)pair, items[i].count};
        made += pair != none;
        ends[items[i].key >> pair_bits] = made;
    }
    sums->by_kind[kind].count = made;
}

static inline bool key_before(const struct keyed_count *left, const struct keyed_count *right)
{
    return left->key < right->key;
}

DEFINE_SORT(sort_by_key, struct keyed_count, key_before)

static void add_up_shard(const struct sharding *sharding, size_t shard, keyed_counts *list, keyed_counts *spare,
                         struct shard_sums *sums)
{
    unsigned range_bits = sharding->pair_bits[PAIR_RANGE];
    unsigned branch_bits = sharding->pair_bits[PAIR_BRANCH];
    collect_shard(sharding, shard, list);
    sort_by_bits(list, spare, branch_bits, branch_bits + range_bits + sharding->shard_bits);
    struct keyed_count *items = list->items;
    size_t count = add_up_neighbours(items, list->count, 0, items);
    make_tallies(sharding, shard, PAIR_RANGE, spare->items, add_up_neighbours(items, count, branch_bits, spare->items),
                 sums);

    // A branch starts where its range ends, so the branches are nearly in order already.
    for (size_t i = 0; i < count; i++)
        items[i].key = items[i].key >> branch_bits >> range_bits << branch_bits | low_bits(items[i].key, branch_bits);
    sort_by_key(items, count);
    make_tallies(sharding, shard, PAIR_BRANCH, items, add_up_neighbours(items, count, 0, items), sums);
}

static void place_sums(struct counts *counts, struct shard_sums *sums, size_t count)
{
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        for (size_t i = 0; i < count; i++) {
            sums[i].starts[kind] = counts->by_kind[kind].tallies.count;
            counts->by_kind[kind].tallies.count += sums[i].by_kind[kind].count;
        }
}

static void store_sums(const struct sharding *sharding, size_t shard, const struct shard_sums *sums)
{
    size_t end = MIN((shard + 1) << sharding->shard_bits, sharding->counts->stacks.count);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        const struct pair_counts *result = &sharding->counts->by_kind[kind];
        memcpy(result->tallies.items + sums->starts[kind], sums->by_kind[kind].items,
               sums->by_kind[kind].count * sizeof(struct tally));
        for (size_t stack = shard << sharding->shard_bits, made = 0; stack < end; stack++) {
            made = MAX(made, result->first_tally[stack + 1]);
            result->first_tally[stack + 1] = sums->starts[kind] + made;
        }
    }
}

// Enough that each thread stores into huge pages of its own, and does not wait while another's is cleared.
enum { ROUND_SHARDS_PER_THREAD = 128 };

// Where a shard's tallies go is known only when those before it are done. So shards wait, a round of them at a time.
static void add_up_shards(const struct sharding *sharding, int threads)
{
    size_t round_size = MIN((size_t)threads * ROUND_SHARDS_PER_THREAD, sharding->shard_count);
    struct shard_sums *sums = allocate_zeroed(struct shard_sums, round_size);
#pragma omp parallel num_threads(threads) if (round_size > 1)
    {
        keyed_counts list = {0};
        keyed_counts spare = {0};
        for (size_t first = 0; first < sharding->shard_count; first += round_size) {
            size_t count = MIN(round_size, sharding->shard_count - first);
#pragma omp for schedule(dynamic)
            for (size_t i = 0; i < count; i++)
                add_up_shard(sharding, first + i, &list, &spare, &sums[i]);
#pragma omp single
            place_sums(sharding->counts, sums, count);
#pragma omp for
            for (size_t i = 0; i < count; i++)
                store_sums(sharding, first + i, &sums[i]);
        }
        vector_free(&list);
        vector_free(&spare);
    }
    for (size_t i = 0; i < round_size; i++)
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            vector_free(&sums[i].by_kind[kind]);
    free(sums);
}

static struct sharding plan_shards(struct counts *counts)
{
    struct sharding sharding = {
        .counts = counts, .pair_bits = {bits_for(counts->ranges.pairs.count), bits_for(counts->branches.pairs.count)}};
    unsigned free_bits = KEY_BITS - sharding.pair_bits[PAIR_RANGE] - sharding.pair_bits[PAIR_BRANCH];
    sharding.shard_bits = MIN(MIN(free_bits, MOST_SHARD_BITS), bits_for(counts->stacks.count - 1));
    sharding.shard_count = ((counts->stacks.count - 1) >> sharding.shard_bits) + 1;
    return sharding;
}

// Returns the number of counters.
static size_t shard_lists(struct sharding *sharding, const struct part *parts, size_t part_count, int threads)
{
    struct sharded_list *lists = vector_extend(&sharding->lists, part_count * COUNTER_LIST_COUNT);
#pragma omp parallel num_threads(threads)
    {
        keyed_counts spare = {0};
#pragma omp for schedule(dynamic, SHARDS_PER_THREAD)
        for (size_t i = 0; i < sharding->lists.count; i++) {
            const struct part *part = &parts[i / COUNTER_LIST_COUNT];
            counter_list list = part->trie->counters.lists[i % COUNTER_LIST_COUNT];
            lists[i] = list.count ? sort_by_shard(sharding, part, list, &spare) : (struct sharded_list){0};
        }
        vector_free(&spare);
    }
    size_t total = 0;
    sharding->lists.count = 0;
    for (size_t i = 0; i < part_count * COUNTER_LIST_COUNT; i++)
        if (lists[i].items) {
            total += lists[i].starts[sharding->shard_count];
            lists[sharding->lists.count++] = lists[i];
        }
    return total;
}

void combine_tallies(const struct part *parts, size_t part_count, int threads, struct counts *counts)
{
    struct sharding sharding = plan_shards(counts);
    size_t most = shard_lists(&sharding, parts, part_count, threads);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        counts->by_kind[kind].first_tally = allocate_zeroed(size_t, counts->stacks.count + 1);
        counts->by_kind[kind].tallies.items = allocate(struct tally, most);
    }
    add_up_shards(&sharding, threads);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        struct pair_counts *result = &counts->by_kind[kind];
        result->tallies.capacity = result->tallies.count;
        result->tallies.items = memory_resize(result->tallies.items, result->tallies.count, sizeof(struct tally));
    }
    for (size_t i = 0; i < sharding.lists.count; i++)
        free(sharding.lists.items[i].starts);
    vector_free(&sharding.lists);
}

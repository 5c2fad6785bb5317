#include "formats/counts/counts_file.h"

#include <inttypes.h>

#include "base/lz4_file.h"
#include "base/text_lines.h"

static const char magic[] = "PMCOUNTS";

enum {
    VERSION = 1,
    LEAST_ENTRY_SIZE = 2, // Stacks, pairs, tallies and addresses are two numbers each.
};

bool counts_recognize(struct bytes start)
{
    struct cursor cursor = cursor_over(start);
    return cursor_take_text(&cursor, magic);
}

// Makes a small difference of either sign a small number.
static uint64_t fold_sign(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static uint64_t unfold_sign(uint64_t folded)
{
    return folded >> 1 ^ (0 - (folded & 1));
}

static void encode_tallies(const struct tally *tallies, size_t count, struct buffer *encoded)
{
    vector_reserve(encoded, (1 + 2 * count) * LEB_LONGEST);
    uint8_t *at = write_uleb(encoded->items + encoded->count, count);
    uint32_t lowest = 0;
    for (size_t i = 0; i < count; i++) {
        struct tally tally = tallies[i];
        at = write_uleb(write_uleb(at, tally.pair - lowest), tally.count);
        lowest = tally.pair + 1;
    }
    encoded->count = (size_t)(at - encoded->items);
}

static void encode_pair_counts(const struct pair_counts *counted, size_t stack_count, struct buffer *encoded)
{
    buffer_put_uleb(encoded, counted->pairs.count);
    uint64_t previous = 0;
    for (size_t i = 0; i < counted->pairs.count; i++) {
        struct address_pair pair = counted->pairs.items[i];
        buffer_put_uleb(encoded, pair.from - previous);
        buffer_put_uleb(encoded, fold_sign(pair.to - pair.from));
        previous = pair.from;
    }
    for (size_t stack = 0; stack < stack_count; stack++)
        encode_tallies(counted->tallies.items + counted->first_tally[stack],
                       counted->first_tally[stack + 1] - counted->first_tally[stack], encoded);
}

void sample_account_encode(const struct sample_account *account, struct buffer *encoded)
{
    buffer_put_uleb(encoded, FIGURE_COUNT);
    for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
        buffer_put_uleb(encoded, account->figures[figure]);
}

void counts_encode(const struct counts *counts, struct bytes identity, struct buffer *encoded)
{
    buffer_put_text(encoded, magic);
    buffer_put_u32(encoded, VERSION);
    buffer_put_uleb(encoded, identity.size);
    buffer_put(encoded, identity.data, identity.size);
    sample_account_encode(&counts->account, encoded);
    buffer_put_uleb(encoded, counts->stacks.count - ROOT_COUNT);
    for (size_t i = ROOT_COUNT; i < counts->stacks.count; i++) {
        buffer_put_uleb(encoded, i - counts->stacks.items[i].parent);
        buffer_put_uleb(encoded, counts->stacks.items[i].call_address);
    }
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        encode_pair_counts(&counts->by_kind[kind], counts->stacks.count, encoded);
    buffer_put_uleb(encoded, counts->addresses.count);
    for (size_t i = 0; i < counts->addresses.count; i++) {
        buffer_put_uleb(encoded, counts->addresses.items[i].address - (i ? counts->addresses.items[i - 1].address : 0));
        buffer_put_uleb(encoded, counts->addresses.items[i].count);
    }
}

bool counts_file_write(const char *path, const struct counts *counts, struct bytes identity, struct error *error)
{
    struct buffer encoded = {0};
    counts_encode(counts, identity, &encoded);
    bool written = lz4_file_write(path, buffer_bytes(&encoded), error);
    buffer_free(&encoded);
    return written;
}

static size_t read_entry_count(struct cursor *cursor)
{
    size_t count = cursor_check_count(cursor, cursor_uleb(cursor), LEAST_ENTRY_SIZE);
    if (count < UINT32_MAX - ROOT_COUNT)
        return count;
    cursor_fail(cursor);
    return 0;
}

struct sample_account sample_account_decode(struct cursor *cursor)
{
    struct sample_account account = {0};
    uint64_t count = cursor_uleb(cursor);
    if (count > FIGURE_COUNT)
        cursor_fail(cursor);
    for (size_t figure = 0; figure < MIN(count, FIGURE_COUNT); figure++)
        account.figures[figure] = cursor_uleb(cursor);
    return account;
}

// Whether the last stack may follow the one before it. Each stack is climbed past once at most.
static bool is_in_preorder(const struct stack *stacks, size_t last)
{
    if (last == ROOT_COUNT)
        return true;
    size_t sibling = last - 1;
    uint32_t parent = stacks[last].parent;
    if (sibling == parent)
        return true;
    while (stacks[sibling].parent != parent && stacks[sibling].parent >= ROOT_COUNT)
        sibling = stacks[sibling].parent;
    if (stacks[sibling].parent == parent)
        return stacks[sibling].call_address < stacks[last].call_address;
    return parent < ROOT_COUNT && stacks[sibling].parent < parent;
}

static bool decode_stacks(struct cursor *cursor, struct counts *counts)
{
    size_t count = ROOT_COUNT + read_entry_count(cursor);
    struct stack *stacks = vector_extend(&counts->stacks, count);
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        stacks[root] = (struct stack){.parent = root};
    for (size_t i = ROOT_COUNT; i < count; i++) {
        uint64_t distance = cursor_uleb(cursor);
        if (distance == 0 || distance > i || i - distance == ROOT_UNRELIABLE_CHAIN || i - distance == ROOT_NO_CHAIN)
            return false;
        stacks[i] = (struct stack){(uint32_t)(i - distance), cursor_uleb(cursor)};
        if (!is_in_preorder(stacks, i))
            return false;
    }
    return true;
}

static bool decode_pairs(struct cursor *cursor, enum pair_kind kind, struct pair_counts *counted)
{
    size_t count = read_entry_count(cursor);
    struct address_pair *pairs = vector_extend(&counted->pairs, count);
    uint64_t from = 0;
    for (size_t i = 0; i < count; i++) {
        if (__builtin_add_overflow(from, cursor_uleb(cursor), &from))
            return false;
        uint64_t to = from + unfold_sign(cursor_uleb(cursor));
        bool is_in_order = i == 0 || from > pairs[i - 1].from || to > pairs[i - 1].to;
        if (!is_in_order || to == ADDRESS_OUTSIDE || (kind == PAIR_RANGE && to < from))
            return false;
        pairs[i] = (struct address_pair){from, to};
    }
    return true;
}

static bool decode_tallies(struct cursor *cursor, size_t stack_count, struct pair_counts *counted)
{
    counted->first_tally = allocate_zeroed(size_t, stack_count + 1);
    for (size_t stack = 0; stack < stack_count; stack++) {
        size_t count = read_entry_count(cursor);
        struct tally *tallies = vector_extend(&counted->tallies, count);
        counted->first_tally[stack + 1] = counted->tallies.count;
        uint64_t lowest = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t pair = saturating_add(lowest, cursor_uleb(cursor));
            tallies[i] = (struct tally){(uint32_t)pair, cursor_uleb(cursor)};
            if (pair >= counted->pairs.count || tallies[i].count == 0)
                return false;
            lowest = pair + 1;
        }
    }
    return true;
}

static bool every_pair_has_a_tally(const struct pair_counts *counted)
{
    bool *has_tally = allocate_zeroed(bool, counted->pairs.count);
    for (size_t i = 0; i < counted->tallies.count; i++)
        has_tally[counted->tallies.items[i].pair] = true;
    bool all_have = !memchr(has_tally, false, counted->pairs.count);
    free(has_tally);
    return all_have;
}

static bool every_leaf_has_a_tally(const struct counts *counts)
{
    for (size_t i = ROOT_COUNT; i < counts->stacks.count; i++) {
        bool is_leaf = i + 1 == counts->stacks.count || counts->stacks.items[i + 1].parent != i;
        if (is_leaf && counts->ranges.first_tally[i] == counts->ranges.first_tally[i + 1] &&
            counts->branches.first_tally[i] == counts->branches.first_tally[i + 1])
            return false;
    }
    return true;
}

static bool decode_addresses(struct cursor *cursor, struct counts *counts)
{
    size_t count = read_entry_count(cursor);
    struct address_count *addresses = vector_extend(&counts->addresses, count);
    for (size_t i = 0; i < count; i++) {
        addresses[i].address = (i ? addresses[i - 1].address : 0) + cursor_uleb(cursor);
        addresses[i].count = cursor_uleb(cursor);
        if (addresses[i].count == 0 || (i && addresses[i].address <= addresses[i - 1].address))
            return false;
    }
    return true;
}

// Returns the name of the part that is damaged, or null.
static const char *decode_parts(struct cursor *cursor, struct counts *counts)
{
    counts->account = sample_account_decode(cursor);
    if (cursor->overrun)
        return "header";
    if (!decode_stacks(cursor, counts) || cursor->overrun)
        return "stacks";
    for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        struct pair_counts *counted = &counts->by_kind[kind];
        if (!decode_pairs(cursor, kind, counted) || !decode_tallies(cursor, counts->stacks.count, counted) ||
            cursor->overrun || !every_pair_has_a_tally(counted))
            return kind == PAIR_RANGE ? "ranges" : "branches";
    }
    if (!every_leaf_has_a_tally(counts))
        return "stacks";
    if (!decode_addresses(cursor, counts) || cursor->overrun)
        return "addresses";
    return cursor->left ? "end, where more data follows" : NULL;
}

bool counts_decode(struct bytes encoded, struct counts *counts, struct bytes *identity, struct error *error)
{
    struct cursor cursor = cursor_over(encoded);
    if (!cursor_take_text(&cursor, magic))
        return fail(error, "not a counts file");
    uint32_t version = cursor_u32(&cursor);
    if (version != VERSION && !cursor.overrun)
        return fail(error, "the counts file has version %" PRIu32 ", and this profmill reads only up to %d", version,
                    VERSION);
    *identity = cursor_bytes(&cursor, cursor_uleb(&cursor));
    *counts = (struct counts){0};
    const char *damaged = decode_parts(&cursor, counts);
    if (!damaged)
        return true;
    counts_free(counts);
    return fail(error, "the counts file is damaged in its %s, at offset %td after decompression", damaged,
                cursor.at - encoded.data);
}

// Shared names, variable-length numbers and compression make a file's size no sum over its functions. So the search
// encodes candidates for real, and uses a sum only to guess where the limit lies between two that it has measured.
#include "stages/refine/size_limit.h"

#include "base/sort.h"

// A large profile is close enough when it is within this fraction of the limit.
enum { TOLERANCE_DIVISOR = 1000, GUESSES_PER_BISECTION = 3 };

// The first `count` items: records from the hottest on, and then symbols.
static struct profile take_items(const struct listing *listing, size_t count)
{
    size_t records = MIN(count, listing->hottest.count);
    struct profile part = listing_extract(listing, 0, records);
    vector_append(&part.symbols, listing->profile->symbols.items, count - records);
    return part;
}

static uint64_t count_entries(const struct record *record)
{
    uint64_t count = 1 + record->lines.count + record->targets.count;
    for (size_t i = 0; i < record->inlinees.count; i++)
        count += count_entries(record->inlinees.items[i].record);
    return count;
}

// For each number of items, a figure that grows roughly as their size does.
static uint64_t *accumulate_bulk(const struct listing *listing, size_t item_count)
{
    uint64_t *bulk = allocate_zeroed(uint64_t, item_count + 1);
    for (size_t i = 0; i < item_count; i++) {
        const struct listed_node *node = i < listing->hottest.count ? listing_hottest(listing, i) : NULL;
        bulk[i + 1] = bulk[i] + (node ? node->depth + count_entries(node->record) : 1);
    }
    return bulk;
}

struct candidate {
    size_t count;
    uint64_t size;
};

static size_t guess_between(const uint64_t *bulk, struct candidate fitting, struct candidate too_large, uint64_t limit)
{
    double share = (double)(limit - fitting.size) / (double)(too_large.size - fitting.size);
    uint64_t wanted = bulk[fitting.count] + (uint64_t)(share * (double)(bulk[too_large.count] - bulk[fitting.count]));
    PARTITION_POINT(guess, too_large.count, bulk[guess + 1] <= wanted);
    return MIN(MAX(guess, fitting.count + 1), too_large.count - 1);
}

static size_t most_that_fit(const struct listing *listing, const struct size_limit *limit)
{
    struct candidate fitting = {0};
    struct candidate too_large = {listing->hottest.count + listing->profile->symbols.count,
                                  limit->measure(listing->profile, limit->context)};
    if (too_large.size <= limit->bytes)
        return too_large.count;
    uint64_t *bulk = accumulate_bulk(listing, too_large.count);
    for (size_t step = 1;
         fitting.count + 1 < too_large.count && limit->bytes - fitting.size >= limit->bytes / TOLERANCE_DIVISOR;
         step++) {
        size_t count = step % (GUESSES_PER_BISECTION + 1) ? guess_between(bulk, fitting, too_large, limit->bytes)
                                                          : (fitting.count + too_large.count) / 2;
        struct profile part = take_items(listing, count);
        uint64_t size = limit->measure(&part, limit->context);
        *(size <= limit->bytes ? &fitting : &too_large) = (struct candidate){count, size};
        profile_free(&part);
    }
    free(bulk);
    return fitting.count;
}

bool size_limit_fit(const struct listing *listing, const struct size_limit *limit, struct profile *fitted,
                    struct size_limit_outcome *outcome)
{
    size_t count = most_that_fit(listing, limit);
    *fitted = take_items(listing, count);
    *outcome = (struct size_limit_outcome){.kept_records = count - fitted->symbols.count,
                                           .kept_symbols = fitted->symbols.count};
    double kept = 0;
    double all = 0;
    for (size_t i = 0; i < listing->hottest.count; i++) {
        all += (double)listing->hottest.items[i].total;
        kept = i < count ? all : kept;
    }
    outcome->kept_share = all > 0 ? kept / all : 1;
    return count > 0 || (!listing->hottest.count && limit->measure(fitted, limit->context) <= limit->bytes);
}

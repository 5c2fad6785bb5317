// Shared names, variable-length numbers and compression make a file's size no sum over its functions. So the search
// encodes candidates for real, and uses a sum only to guess where the limit lies between two that it has measured.
//
// Items are the records from the hottest on, and then the symbols. Symbols never fill the room that a dropped function
// leaves: to a compiler, a listed name without samples means that the function is cold.
#include "stages/refine/size_limit.h"

#include "base/sort.h"
#include "stages/encode/encode.h"

enum {
    // Fractions of the limit: the room at which a search stops, and the most that is left unfilled.
    CLOSE_ENOUGH_DIVISOR = 1000,
    WORTH_FILLING_DIVISOR = 20,
    GUESSES_PER_BISECTION = 3,
    // After so many records did not fit, only smaller ones than those are tried, for each try encodes a file.
    PATIENCE = 1000,
};

struct search {
    const struct listing *listing;
    const struct size_limit *limit;
    uint64_t *bulk;      // For each number of items, a figure that grows roughly as their size does.
    struct listing kept; // Borrows the listing's nodes. Its `hottest` is the records that are chosen so far.
    size_t kept_symbols;
    uint64_t kept_size;
};

// The kept records, and the items from where a run of them begins up to `end`.
struct candidate {
    size_t end;
    uint64_t size;
};

static uint64_t count_entries(const struct record *record)
{
    uint64_t count = 1 + record->lines.count + record->targets.count;
    for (size_t i = 0; i < record->inlinees.count; i++)
        count += count_entries(record->inlinees.items[i].record);
    return count;
}

static uint64_t *accumulate_bulk(const struct listing *listing, size_t item_count)
{
    uint64_t *bulk = allocate_zeroed(uint64_t, item_count + 1);
    for (size_t i = 0; i < item_count; i++) {
        const struct listed_node *node = i < listing->hottest.count ? listing_hottest(listing, i) : NULL;
        bulk[i + 1] = bulk[i] + (node ? node->depth + count_entries(node->record) : 1);
    }
    return bulk;
}

static void keep_items(struct search *search, size_t begin, size_t end)
{
    size_t records_end = MIN(end, search->listing->hottest.count);
    vector_append(&search->kept.hottest, search->listing->hottest.items + begin, records_end - begin);
    search->kept_symbols = end - records_end;
}

static struct profile kept_profile(const struct search *search)
{
    struct profile part = listing_extract(&search->kept, 0, search->kept.hottest.count);
    vector_append(&part.symbols, search->listing->profile->symbols.items, search->kept_symbols);
    return part;
}

static struct candidate measure(struct search *search, size_t begin, size_t end)
{
    size_t kept_before = search->kept.hottest.count;
    keep_items(search, begin, end);
    struct profile part = kept_profile(search);
    search->kept.hottest.count = kept_before;
    struct sink sink = {0};
    encode_profile(&part, search->limit->encoding, search->limit->threads, &sink);
    profile_free(&part);
    return (struct candidate){end, sink.size};
}

static size_t guess_between(const uint64_t *bulk, struct candidate fitting, struct candidate too_large, uint64_t limit)
{
    double share = (double)(limit - fitting.size) / (double)(too_large.size - fitting.size);
    uint64_t wanted = bulk[fitting.end] + (uint64_t)(share * (double)(bulk[too_large.end] - bulk[fitting.end]));
    PARTITION_POINT(guess, too_large.end, bulk[guess + 1] <= wanted);
    return MIN(MAX(guess, fitting.end + 1), too_large.end - 1);
}

// Keeps the longest run of items from `begin` that fits, and returns its end. The first try has `length` items, and
// each further one twice as many, until one is too large or reaches `last_end`.
static size_t keep_run(struct search *search, size_t begin, size_t length, size_t last_end)
{
    uint64_t limit = search->limit->bytes;
    struct candidate fitting = {begin, search->kept_size};
    struct candidate too_large = {0};
    for (; !too_large.end && fitting.end < last_end; length *= 2) {
        struct candidate tried = measure(search, begin, MIN(begin + length, last_end));
        *(tried.size <= limit ? &fitting : &too_large) = tried;
    }
    for (size_t step = 1; fitting.end + 1 < too_large.end && limit - fitting.size >= limit / CLOSE_ENOUGH_DIVISOR;
         step++) {
        size_t end = step % (GUESSES_PER_BISECTION + 1) ? guess_between(search->bulk, fitting, too_large, limit)
                                                        : (fitting.end + too_large.end) / 2;
        struct candidate tried = measure(search, begin, end);
        *(tried.size <= limit ? &fitting : &too_large) = tried;
    }
    keep_items(search, begin, fitting.end);
    search->kept_size = fitting.size;
    return fitting.end;
}

// `misfit` is the first record that did not fit.
static void fill_with_colder(struct search *search, size_t misfit)
{
    uint64_t limit = search->limit->bytes;
    size_t record_count = search->listing->hottest.count;
    const uint64_t *bulk = search->bulk;
    uint64_t least_misfit = UINT64_MAX;
    for (size_t tries = 0; misfit < record_count && limit - search->kept_size > limit / WORTH_FILLING_DIVISOR;
         tries++) {
        least_misfit = MIN(least_misfit, bulk[misfit + 1] - bulk[misfit]);
        size_t next = misfit + 1;
        while (tries >= PATIENCE && next < record_count && bulk[next + 1] - bulk[next] >= least_misfit)
            next++;
        misfit = keep_run(search, next, 1, record_count);
    }
}

static struct size_limit_outcome describe_outcome(const struct listing *listing, const struct listing *kept)
{
    struct size_limit_outcome outcome = {0};
    double kept_total = 0;
    double total = 0;
    for (size_t i = 0; i < listing->hottest.count; i++) {
        struct listed_record record = listing->hottest.items[i];
        total += (double)record.total;
        if (outcome.kept_records == kept->hottest.count)
            continue;
        if (kept->hottest.items[outcome.kept_records].node == record.node) {
            outcome.kept_records++;
            kept_total += (double)record.total;
        } else if (outcome.passed_over++ == 0) {
            outcome.hottest_passed_over = listing_hottest(listing, i)->name;
        }
    }
    outcome.kept_share = total > 0 ? kept_total / total : 1;
    return outcome;
}

bool size_limit_fit(const struct listing *listing, const struct size_limit *limit, struct profile *fitted,
                    struct size_limit_outcome *outcome)
{
    size_t item_count = listing->hottest.count + listing->profile->symbols.count;
    struct search search = {.listing = listing,
                            .limit = limit,
                            .bulk = accumulate_bulk(listing, item_count),
                            .kept = {.profile = listing->profile, .nodes = listing->nodes}};
    search.kept_size = measure(&search, 0, 0).size;
    bool has_room = search.kept_size <= limit->bytes;
    if (has_room)
        fill_with_colder(&search, keep_run(&search, 0, item_count, item_count));
    *fitted = kept_profile(&search);
    *outcome = describe_outcome(listing, &search.kept);
    vector_free(&search.kept.hottest);
    free(search.bulk);
    return has_room && (outcome->kept_records || !listing->hottest.count);
}

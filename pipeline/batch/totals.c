#include "pipeline/batch/totals.h"

#include "stages/combine/combine.h"

struct totals totals_create(size_t binary_count, int threads)
{
    size_t count = binary_count * (size_t)threads;
    return (struct totals){binary_count, (size_t)threads, allocate_zeroed(struct trie *, count),
                           allocate_zeroed(atomic_bool, count)};
}

void totals_free(struct totals *totals)
{
    for (size_t i = 0; i < totals->binary_count * totals->tries_per_binary; i++)
        trie_destroy(totals->tries[i]);
    free((void *)totals->tries);
    free((void *)totals->is_in_use);
}

static size_t claim_slot(struct totals *totals, size_t binary)
{
    for (size_t turn = 0;; turn++) {
        size_t slot = binary * totals->tries_per_binary + turn % totals->tries_per_binary;
        if (!atomic_exchange(&totals->is_in_use[slot], true))
            return slot;
    }
}

void totals_add(struct totals *totals, size_t binary, struct counts *counts, uint64_t weight)
{
    size_t slot = claim_slot(totals, binary);
    if (!totals->tries[slot])
        totals->tries[slot] = trie_create();
    trie_add_counts(totals->tries[slot], counts, weight);
    totals->is_in_use[slot] = false;
}

uint64_t totals_size(const struct totals *totals, size_t binary)
{
    uint64_t size = 0;
    for (size_t i = 0; i < totals->tries_per_binary; i++) {
        const struct trie *trie = totals->tries[binary * totals->tries_per_binary + i];
        if (trie)
            size = MAX(size, trie_size(trie));
    }
    return size;
}

struct counts totals_take(struct totals *totals, size_t binary, int threads)
{
    struct trie **tries = &totals->tries[binary * totals->tries_per_binary];
    struct counts counts = combine_tries(tries, totals->tries_per_binary, threads);
    memset((void *)tries, 0, totals->tries_per_binary * sizeof *tries);
    return counts;
}

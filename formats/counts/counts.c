#include "formats/counts/counts.h"

void counts_free(struct counts *counts)
{
    vector_free(&counts->stacks);
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        vector_free(&counts->by_kind[kind].pairs);
        vector_free(&counts->by_kind[kind].tallies);
        free(counts->by_kind[kind].first_tally);
    }
    vector_free(&counts->addresses);
    *counts = (struct counts){0};
}

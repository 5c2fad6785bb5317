// Adds profiles up, a few at a time, so that memory follows the result and not the number of inputs.
#pragma once

#include "formats/sample/record_sum.h"

struct addend {
    struct profile profile; // Of no use once it has been added, except to be freed.
    uint64_t weight;
    struct record_sum findings; // What went wrong in adding it. Starts as zeros.
};

// Fails if profiles of these kinds cannot be added. An empty profile goes with any other.
bool profiles_check_addable(const struct profile *earlier, const struct profile *later, struct error *error);

// The result is that of adding one after another. If some have only the hashes of names, so has the sum. Its symbol
// list may have repeats.
void profiles_add(struct profile *total, struct addend *const *addends, size_t count, int threads);

// Replaces every name by its hash, so that the profile can be matched with one that has only hashes.
void profile_hash_names(struct profile *profile);

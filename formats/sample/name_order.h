// Sorts many names without following a pointer for each comparison.
#pragma once

#include "formats/sample/profile.h"

struct named_item {
    uint64_t key;
    const struct name *name;
    struct record *value;
};

// By key, and then by name. The keys are lost.
void named_items_sort(struct named_item *items, size_t count, int threads);
// Sorts, and drops repeats.
void names_sort_unique(name_vector *names, int threads);

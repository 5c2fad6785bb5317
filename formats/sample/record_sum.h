// Adding records to each other, and putting the lists of a record that was just read in order.
#pragma once

#include "base/error.h"
#include "formats/sample/profile.h"

// How to add, and what went wrong. Set the first fields and zero the rest.
struct record_sum {
    struct arena *arena; // The target's.
    uint64_t weight;
    // The source is more of the same profile, lives as long as the target and is not used again: its parts are moved
    // and not copied, and its checksums and attributes replace the target's. The weight must be 1.
    bool absorb;

    bool saturated;
    // A record was left out, because the target's checksum is another.
    bool checksums_differed;
    // Set if blocks of an unknown type would have had to be added or weighted.
    const struct opaque_block *unaddable;
};

#define RECORD_SUM_SATURATED "some counts passed 2^64 - 1, and stay at that value"

// Notes in `sum` what went wrong in `other`.
void record_sum_add_findings(struct record_sum *sum, const struct record_sum *other);
// Describes `sum->unaddable`, and returns false.
bool record_sum_fail_unaddable(const struct record_sum *sum, struct error *error);

// Adds counts, inlinees and longer contexts. A record keeps the attributes that it first had.
void record_add(struct record_sum *sum, struct record *target, const struct record *source);
// Leaves out the longer contexts.
void record_add_own(struct record_sum *sum, struct record *target, const struct record *source);
// Adds only lines, call targets, vtables and blocks.
void record_add_body(struct record_sum *sum, struct record *target, const struct record *source);
// Finds or makes the top-level record of the source's name, and adds to it.
void profile_add_record(struct record_sum *sum, struct profile *target, struct record *source);

// Sorts lines, targets, inlinees and vtables that were stored in any order, and absorbs repeats.
void record_normalize(struct record_sum *sum, struct record *record);

void callees_sort(struct callee *callees, size_t count);

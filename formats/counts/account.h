// What became of every sample. Like the counts, it adds up and does not depend on the profile's options.
#pragma once

#include "base/numbers.h"

// Counts files store the figures in this order: add new ones at the end.
enum figure {
    // Each sample is in exactly one of these. The first four were counted under the stack root of the same name.
    FIGURE_CHAIN,
    FIGURE_CHAIN_IN_BARE_PROLOGUE,
    FIGURE_UNRELIABLE_CHAIN,
    FIGURE_NO_CHAIN,
    FIGURE_ADDRESS,
    FIGURE_OTHER_PROCESS,
    FIGURE_NO_BRANCHES,
    FIGURE_OTHER_CODE,
    FIGURE_OTHER_BUILD,
    FIGURE_DAMAGED,

    FIGURE_LOST_BY_PERF,
    FIGURE_CUT_CHAINS,       // Samples whose chain ended at a return address that follows no call.
    FIGURE_BROKEN_RECORDS,   // Samples whose older branches lost their stack at an impossible range.
    FIGURE_FROM_FLAT_INPUTS, // Samples or imported counts from inputs that have no call chain at all.
    FIGURE_IMPORTED,         // The sum of the counts taken from text, which does not tell how many samples made them.
    FIGURE_IMPORTED_OTHER_CODE, // Those left out, since their addresses are no instructions of the binary.
    FIGURE_COUNT,
};

enum { SAMPLE_FATE_COUNT = FIGURE_DAMAGED + 1 };

struct sample_account {
    uint64_t figures[FIGURE_COUNT];
};

static inline void sample_account_add(struct sample_account *sum, const struct sample_account *account, uint64_t weight)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        add_count(&sum->figures[figure], saturating_multiply(account->figures[figure], weight));
}

static inline uint64_t samples_read(const struct sample_account *account)
{
    uint64_t read = 0;
    for (int fate = 0; fate < SAMPLE_FATE_COUNT; fate++)
        add_count(&read, account->figures[fate]);
    return read;
}

// The stored record of each input, until the report is written. They wait in a temporary file, since there may be
// millions.
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

struct ledger {
    FILE *file;
    struct ledger_place *places; // By input.
    _Atomic uint64_t end;
    _Atomic int failure; // An errno.
};

bool ledger_open(struct ledger *ledger, size_t input_count, struct error *error);
// Also for one of all zeros.
void ledger_close(struct ledger *ledger);

// Safe on any thread. A failure shows in ledger_get.
void ledger_put(struct ledger *ledger, size_t input, struct bytes stored);
// Replaces the contents of `stored`.
bool ledger_get(const struct ledger *ledger, size_t input, struct buffer *stored, struct error *error);

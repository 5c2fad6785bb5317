// Reads each input of a batch once, for all binaries. An input is counted apart and added to the totals only when it
// has been read to its end, so a bad one leaves nothing behind.
#pragma once

#include "pipeline/batch/context.h"

// Each adds inputs to the totals, puts their records in the ledger, and takes them off the list of the unread.

// Opens the state folder, and takes from it what it has.
void reuse_state(struct batch *batch);
// Reads the rest, and saves their counts if a state folder is open. A bad input is recorded as skipped.
void count_inputs(struct batch *batch);

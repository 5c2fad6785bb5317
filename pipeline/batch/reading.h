// Reads each input of a batch once, for all binaries. An input is counted apart and added to the totals only when it
// has been read to its end, so a bad one leaves nothing behind.
#pragma once

#include "pipeline/batch/batch.h"
#include "pipeline/batch/totals.h"

// Puts a record of each input in the ledger, and ends the stages "reuse" and "count". `show_share`, if not null, takes
// the place of the progress bar: it is called often, on any thread, with the share of the work that is done.
bool read_inputs(struct batch *batch, struct totals *totals, void (*show_share)(void *context, double share),
                 void *context);

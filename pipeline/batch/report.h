// How a batch tells what it did: as JSON, and in a few lines.
#pragma once

#include "pipeline/batch/review.h"

bool report_write(const struct batch *batch, const struct review *review, enum exit_status status, const char *path,
                  struct error *error);

// What was skipped, missing or amiss.
void print_problems(const struct batch *batch, const struct review *review);
// What was published, and the account of samples.
void print_results(const struct batch *batch, const struct review *review);

// Lists the ranges and return addresses in samples that cannot be right for the binary. Counting only skips them; this
// second, slower look is for those who ask why. Scripts read llvm-profgen's lines, so the words are the same.
#pragma once

#include "stages/split/split.h"

struct audit;

struct audit *audit_create(struct program *program, int threads, bool ignore_chains);
// From all threads at once.
void audit_take(struct audit *audit, int thread, const struct sample_batch *batch);
// Adds a warning for each finding and for each kind's share, and destroys the audit.
void audit_finish(struct audit *audit, struct warnings *warnings);

// From ranges that overlap to spans that do not.
#pragma once

#include "formats/counts/counts.h"

// Keeps its memory from one use to the next. All zeros is empty.
struct span_cutter {
    pair_list ranges; // For the caller to fill. Both ends are included, and a count may be zero.
    pair_list ends, spans;
};

// Empties the ranges, and yields sorted spans that cover the same numbers, each with the sum of the ranges over it.
const pair_list *spans_cut(struct span_cutter *cutter);
void span_cutter_free(struct span_cutter *cutter);

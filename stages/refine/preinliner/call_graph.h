// Orders functions so that callers come before what they call, as far as cycles allow.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

// Functions are numbered from zero, and ties are settled by these numbers.
struct call_edge {
    uint32_t caller, callee;
    uint64_t weight;
};

typedef VECTOR(struct call_edge) call_edges;

// Sorts the edges, adds up repeats, and drops those that weigh no more than `cold`, unless that is zero.
void call_edges_settle(call_edges *edges, uint64_t cold);

// Takes settled edges, and returns every function once. With `sort_cycles`, the heaviest calls of a cycle run forwards.
uint32_t *top_down_order(const call_edges *edges, uint32_t function_count, bool sort_cycles);

// A function that ends in a jump to another leaves no frame. The sampled jumps often tell which frames those were.
#pragma once

#include "stages/symbolize/job.h"

// Sampled calls and tail jumps. It does not change once built, so threads share it.
struct tail_graph;

struct tail_graph *tail_graph_create(const struct symbolize_job *job);
void tail_graph_destroy(struct tail_graph *graph);

// One thread's working memory. All zeros is ready.
struct tail_search {
    VECTOR(uint64_t) jumps; // The result: their addresses, in the order they were taken.
    VECTOR(uint32_t) path;
    MAP(uint32_t, uint32_t) reached; // The edge by which each node was.
};

// Finds the jumps by which `call` came to `callee`. There are none unless exactly one way is known, and it has some.
void tail_search_run(struct tail_search *search, const struct tail_graph *graph, uint64_t call,
                     const struct function *callee);
void tail_search_free(struct tail_search *search);

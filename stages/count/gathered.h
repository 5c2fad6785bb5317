// What has been counted and not yet combined: a trie for each binary and thread.
#pragma once

#include "formats/counts/text_counts.h"
#include "stages/unwind/trie.h"

struct gathered {
    size_t binary_count, tries_per_binary;
    struct trie **tries;            // By binary. Most may be null.
    text_blocks *named_contexts;    // By thread.
    struct sample_account unrouted; // The samples that belong to no binary.
    uint64_t routed;                // The others in traces, each once, however many binaries it touches.
};

struct gathered gathered_create(size_t binary_count, size_t threads);
bool gathered_has_binary(const struct gathered *gathered, size_t binary);
// Takes the binary's tries out and combines them.
struct counts gathered_combine(struct gathered *gathered, size_t binary, int threads);
// Takes them out, with the binary's own addresses.
text_blocks gathered_take_named_contexts(struct gathered *gathered);
void gathered_free(struct gathered *gathered);

// The trie that a thread may add to, which is made if need be.
struct trie *gathered_trie(const struct gathered *gathered, size_t binary, int thread);

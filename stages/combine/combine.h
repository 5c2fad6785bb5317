// Adds tries up into counts, without a lock. Each trie is first put in canonical order by one thread; sorted lists
// then merge in pairs; and last, threads own runs of stacks and add up their counters. Counts that came whole are
// merged in.
#pragma once

#include "stages/unwind/trie.h"

// Destroys the tries, of which any may be null. The result is the same however the samples were spread over them.
struct counts combine_tries(struct trie *const *tries, size_t trie_count, int threads);

// Turns samples into counts. A sample's call chain tells the stack at its newest branch; going back through the
// branches, undoing each call and return, tells the stack under which each older branch and range ran.
#pragma once

#include "stages/split/split.h"
#include "stages/unwind/trie.h"

// Counts the samples of one program into one trie.
struct unwinder;

// With `addresses_only`, it counts where samples were taken, and not their branches.
struct unwinder *unwinder_create(struct program *program, struct trie *trie, bool addresses_only);
// Counts each sample `weight` times.
void unwind_samples(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight);
// Completes the trie and destroys the unwinder.
void unwinder_finish(struct unwinder *unwinder);

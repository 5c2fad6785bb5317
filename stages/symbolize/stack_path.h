// The call addresses of one stack of the counts after another. Moving to a near stack is quick.
#pragma once

#include "stages/symbolize/folding.h"
#include "stages/symbolize/job.h"

// All zeros is at a root.
struct stack_path {
    VECTOR(uint32_t) stacks, missing;
    struct frame_stack calls;
};

// The most call addresses that a context with probes is made from; negative for any number.
int address_depth_limit(const struct symbolize_options *options);

// With probes they are folded and trimmed. Good until the next move.
struct frames stack_path_calls(struct stack_path *path, const struct symbolize_job *job, size_t stack);
void stack_path_free(struct stack_path *path);

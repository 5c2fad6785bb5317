#include "stages/symbolize/stack_path.h"

int address_depth_limit(const struct symbolize_options *options)
{
    if (options->context_depth < 0 || options->address_depth < 0)
        return MAX(options->context_depth, options->address_depth);
    return MIN(options->context_depth, options->address_depth);
}

struct frames stack_path_calls(struct stack_path *path, const struct symbolize_job *job, size_t stack)
{
    const struct stack *stacks = job->chosen->counts->stacks.items;
    // Indexes rise along a path.
    for (uint32_t at = (uint32_t)stack;; at = stacks[at].parent) {
        while (path->stacks.count && vector_last(&path->stacks) > at)
            path->stacks.count--;
        if (at < ROOT_COUNT || (path->stacks.count && vector_last(&path->stacks) == at))
            break;
        vector_push(&path->missing, at);
    }
    frame_stack_cut(&path->calls, path->stacks.count);
    while (path->missing.count) {
        uint32_t next = path->missing.items[--path->missing.count];
        vector_push(&path->stacks, next);
        frame_stack_push(&path->calls, stacks[next].call_address);
    }
    if (!job->uses_probes)
        return (struct frames){path->calls.keys.items, path->calls.keys.count};
    return frame_stack_fold(&path->calls, 0, job->options->recursion_limit, address_depth_limit(job->options));
}

void stack_path_free(struct stack_path *path)
{
    vector_free(&path->stacks);
    vector_free(&path->missing);
    frame_stack_free(&path->calls);
}

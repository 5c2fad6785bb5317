#include "stages/symbolize/job.h"

// The stacks below each root follow those below the root before it.
static size_t find_stack_limit(const struct chosen_counts *chosen)
{
    const struct counts *counts = chosen->counts;
    if (chosen->use.roots[ROOT_CHAIN_IN_BARE_PROLOGUE])
        return counts->stacks.count;
    size_t limit = ROOT_COUNT;
    while (chosen->use.roots[ROOT_CHAIN] && limit < counts->stacks.count &&
           counts->stacks.items[limit].parent != ROOT_CHAIN_IN_BARE_PROLOGUE)
        limit++;
    return limit;
}

static void add_tallies(const struct pair_counts *counted, size_t first_stack, size_t end_stack, pair_list *totals)
{
    for (size_t i = counted->first_tally[first_stack]; i < counted->first_tally[end_stack]; i++)
        add_count(&totals->items[counted->tallies.items[i].pair].count, counted->tallies.items[i].count);
}

static void sum_pairs(struct symbolize_job *job, enum pair_kind kind)
{
    const struct chosen_counts *chosen = job->chosen;
    const struct pair_counts *counted = &chosen->counts->by_kind[kind];
    pair_list *totals = &job->totals[kind];
    for (size_t i = 0; i < counted->pairs.count; i++)
        vector_push(totals, (struct counted_pair){counted->pairs.items[i], 0});
    for (size_t root = 0; root < ROOT_COUNT; root++)
        if (chosen->use.roots[root])
            add_tallies(counted, root, root + 1, totals);
    add_tallies(counted, ROOT_COUNT, job->stack_limit, totals);
    for (size_t i = 0; i < chosen->named_contexts->count; i++) {
        const struct text_block *block = &chosen->named_contexts->items[i];
        vector_append(totals, block->by_kind[kind].items, block->by_kind[kind].count);
    }
}

static uint64_t find_call_into_libc(struct program *program)
{
    uint64_t start = 0;
    if (!program_symbol_address(program, "_start", &start))
        return 0;
    struct instruction_run run = code_run_from(program, start);
    for (const struct instruction *at = run.items; at < run.items + run.count; at++)
        if (at->kind == INSTRUCTION_CALL)
            return code_at(program, instruction_target(at)) ? 0 : at->address;
    return 0;
}

void job_start(struct symbolize_job *job, struct program *program, const struct chosen_counts *chosen,
               const struct symbolize_options *options, int threads)
{
    *job = (struct symbolize_job){.program = program,
                                  .chosen = chosen,
                                  .options = options,
                                  .threads = threads,
                                  .uses_probes = program_facts(program)->uses_probes,
                                  .is_flow_sensitive = program_facts(program)->has_flow_sensitive_discriminators ||
                                                       options->forces_flow_sensitive,
                                  .stack_limit = find_stack_limit(chosen)};
    if (chosen->use.has_contexts && !job->uses_probes)
        job->call_into_libc = find_call_into_libc(program);
#pragma omp parallel for num_threads(threads)
    for (int kind = 0; kind < PAIR_KIND_COUNT; kind++)
        sum_pairs(job, (enum pair_kind)kind);
    // A sampled address is a range of one instruction.
    for (size_t i = 0; chosen->use.addresses && i < chosen->counts->addresses.count; i++) {
        struct address_count sample = chosen->counts->addresses.items[i];
        vector_push(&job->totals[PAIR_RANGE], (struct counted_pair){{sample.address, sample.address}, sample.count});
    }
}

void job_free(struct symbolize_job *job)
{
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
        vector_free(&job->totals[kind]);
}

// Which functions a profile is about.
#include "base/sort.h"
#include "stages/symbolize/stack_path.h"

void sampled_code_free(struct sampled_code *code)
{
    map_free(&code->seen);
    vector_free(&code->functions);
    outline_destroy(code->outline);
    *code = (struct sampled_code){0};
}

static void add_function(struct sampled_code *code, const struct function *function)
{
    if (function && map_insert(&code->seen, &function) == code->functions.count)
        vector_push(&code->functions, function);
}

typedef MAP(uint64_t, bool) address_set;

static void add_context_addresses(const struct symbolize_job *job, address_set *addresses)
{
    const struct counts *counts = job->chosen->counts;
    if (address_depth_limit(job->options) < 0) {
        // Folding drops only repeats.
        for (size_t stack = ROOT_COUNT; stack < job->stack_limit; stack++)
            map_insert(addresses, &counts->stacks.items[stack].call_address);
        return;
    }
    struct stack_path path = {0};
    for (size_t stack = ROOT_COUNT; stack < job->stack_limit; stack++) {
        if (!stack_has_samples(job, stack))
            continue;
        struct frames calls = stack_path_calls(&path, job, stack);
        for (size_t i = 0; i < calls.count; i++)
            map_insert(addresses, &calls.keys[i]);
    }
    stack_path_free(&path);
}

static void collect_functions(const struct symbolize_job *job, struct sampled_code *code)
{
    address_set addresses = {0};
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        for (size_t i = 0; i < job->totals[kind].count; i++) {
            const struct counted_pair *total = &job->totals[kind].items[i];
            if (total->count)
                map_insert(&addresses, &total->pair.from);
            if (total->count && kind == PAIR_BRANCH)
                map_insert(&addresses, &total->pair.to);
        }
    }
    if (job->uses_probes && job->chosen->use.has_contexts)
        add_context_addresses(job, &addresses);
    const struct function_range *range = NULL;
    for (size_t i = 0; i < addresses.count; i++) {
        uint64_t address = addresses.entries[i].key;
        if (range && address >= range->start && address < range->end)
            continue;
        range = function_range_at(job->program, address);
        add_function(code, range ? range->function : NULL);
    }
    map_free(&addresses);
}

// Before any query about functions, so that it need not wait for all of the debug info.
static void decode_sampled_lines(const struct symbolize_job *job)
{
    VECTOR(uint64_t) starts = {0};
    for (size_t i = 0; i < job->totals[PAIR_RANGE].count; i++)
        if (job->totals[PAIR_RANGE].items[i].count)
            vector_push(&starts, job->totals[PAIR_RANGE].items[i].pair.from);
    sort_numbers(starts.items, starts.count);
    program_prepare(job->program, starts.items, starts.count);
    vector_free(&starts);
}

static void decode_lines(const struct symbolize_job *job, const struct sampled_code *code)
{
    VECTOR(uint64_t) starts = {0};
    for (size_t i = 0; i < code->functions.count; i++)
        for (size_t j = 0; j < code->functions.items[i]->range_count; j++)
            vector_push(&starts, code->functions.items[i]->ranges[j]->start);
    sort_numbers(starts.items, starts.count);
    program_prepare(job->program, starts.items, starts.count);
    vector_free(&starts);
}

static bool load_probes(struct program *program, struct sampled_code *code, struct error *error)
{
    code->probes = program_load_probes(program, code->functions.items, code->functions.count, error);
    return code->probes != NULL;
}

bool find_sampled_code(struct symbolize_job *job, struct sampled_code *code, struct error *error)
{
    if (!job->uses_probes)
        decode_sampled_lines(job);
    program_finish_loading(job->program);
    collect_functions(job, code);
    if (!job->uses_probes)
        decode_lines(job, code);
    else if (!load_probes(job->program, code, error))
        return false;
    job->probes = code->probes;
    return program_check(job->program, error);
}

typedef MAP(const struct name *, bool) name_set;

static void add_context_names(const struct record *record, name_set *names)
{
    map_insert(names, &record->name);
    for (size_t i = 0; i < record->contexts.count; i++)
        add_context_names(record->contexts.items[i].record, names);
}

bool sampled_code_of_profile(struct program *program, const struct profile *profile, struct sampled_code *code,
                             struct error *error)
{
    code->coverage.described = 1;
    // Only the pre-inliner looks at code.
    if (!profile->traits.has_contexts)
        return true;
    program_finish_loading(program);
    name_set names = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        add_context_names(profile->functions.entries[i].value, &names);
    for (size_t i = 0; i < names.count; i++)
        add_function(code, function_named(program, names.entries[i].key));
    map_free(&names);
    return (!program_facts(program)->uses_probes || load_probes(program, code, error)) && program_check(program, error);
}

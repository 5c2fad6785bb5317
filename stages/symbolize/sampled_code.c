// Which functions a profile is about, and whether the binary describes them.
#include "base/sort.h"
#include "stages/symbolize/stack_path.h"

enum { PERCENT = 100 };

// Past this share of the executed code, a compiler flag that hid it fails the run.
static const double MOST_HIDDEN = 0.1;
static const double LEAST_DESCRIBED = 0.5;

void sampled_code_free(struct sampled_code *code)
{
    map_free(&code->seen);
    vector_free(&code->functions);
    outline_destroy(code->outline);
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

static inline bool is_lower(const uint64_t *left, const uint64_t *right)
{
    return *left < *right;
}

DEFINE_SORT(sort_addresses, uint64_t, is_lower)

// Before any query about functions, so that it need not wait for all of the debug info.
static void decode_sampled_lines(const struct symbolize_job *job)
{
    VECTOR(uint64_t) starts = {0};
    for (size_t i = 0; i < job->totals[PAIR_RANGE].count; i++)
        if (job->totals[PAIR_RANGE].items[i].count)
            vector_push(&starts, job->totals[PAIR_RANGE].items[i].pair.from);
    sort_addresses(starts.items, starts.count);
    program_prepare(job->program, starts.items, starts.count);
    vector_free(&starts);
}

static void decode_lines(const struct symbolize_job *job, const struct sampled_code *code)
{
    VECTOR(uint64_t) starts = {0};
    for (size_t i = 0; i < code->functions.count; i++)
        for (size_t j = 0; j < code->functions.items[i]->range_count; j++)
            vector_push(&starts, code->functions.items[i]->ranges[j]->start);
    sort_addresses(starts.items, starts.count);
    program_prepare(job->program, starts.items, starts.count);
    vector_free(&starts);
}

static bool is_described(const struct symbolize_job *job, uint64_t address)
{
    if (!job->probes)
        return source_position_at(job->program, address).frame != NULL;
    const struct function_range *range = function_range_at(job->program, address);
    if (!range)
        return false;
    size_t first = probe_position(job->probes, range->start);
    return first < job->probes->probe_count && job->probes->by_address[first]->address < range->end;
}

static bool measure_coverage(const struct symbolize_job *job, double *coverage, struct error *error)
{
    double executed = 0;
    double described = 0;
    double hidden = 0;
    double most_hidden = 0;
    uint64_t example = 0;
    for (size_t i = 0; i < job->totals[PAIR_RANGE].count; i++) {
        struct counted_pair range = job->totals[PAIR_RANGE].items[i];
        double bytes = (double)range.count * (double)(range.pair.to - range.pair.from + 1);
        executed += bytes;
        if (!range.count || is_described(job, range.pair.from)) {
            described += bytes;
        } else if (program_missing_debug_setting(job->program, range.pair.from)) {
            hidden += bytes;
            example = bytes > most_hidden ? range.pair.from : example;
            most_hidden = MAX(most_hidden, bytes);
        }
    }
    *coverage = executed > 0 ? described / executed : 1;
    const char *path = program_facts(job->program)->path;
    if (hidden > executed * MOST_HIDDEN)
        return fail(error, "%s: %.0f%% of the sampled code has no usable debug info: %s", path,
                    hidden / executed * PERCENT, program_missing_debug_setting(job->program, example));
    if (*coverage == 0)
        return fail(error, "%s: none of the sampled code has %s", path,
                    job->probes ? "pseudo probes; compile it with -fpseudo-probe-for-profiling"
                                : "debug info; compile it with -g");
    // A static library may well be the hottest code, but then the program's own has debug info.
    if (*coverage < LEAST_DESCRIBED && !job->probes && program_main_is_undescribed(job->program))
        return fail(error, "%s: main and %.0f%% of the sampled code have no debug info; compile with -g", path,
                    (1 - *coverage) * PERCENT);
    return true;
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
    return program_check(job->program, error) && measure_coverage(job, &code->coverage, error);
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
    code->coverage = 1;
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

struct sized_name {
    const struct name *name;
    uint64_t size;
};

static inline bool is_larger(const struct sized_name *left, const struct sized_name *right)
{
    return left->size != right->size ? left->size > right->size : name_compare(left->name, right->name) < 0;
}

DEFINE_SORT(sort_by_size, struct sized_name, is_larger)

void list_symbols(struct program *program, struct profile *profile)
{
    size_t count = 0;
    const struct function *const *functions = program_all_functions(program, &count);
    struct sized_name *names = allocate(struct sized_name, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = (struct sized_name){functions[i]->name, 0};
        for (size_t j = 0; j < functions[i]->range_count; j++)
            names[i].size += functions[i]->ranges[j]->end - functions[i]->ranges[j]->start;
    }
    sort_by_size(names, count);
    for (size_t i = 0; i < count; i++)
        vector_push(&profile->symbols, names[i].name);
    free(names);
}

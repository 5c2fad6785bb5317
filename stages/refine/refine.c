#include "stages/refine/refine.h"

#include "stages/refine/cold_contexts.h"
#include "stages/refine/contexts.h"
#include "stages/refine/nesting.h"

// The pre-inliner measures heat against the hottest tenth of the counts, which varies less than the largest one.
enum { TOP_CUTOFF = SUMMARY_SCALE / 10 };

// Every unit has its own functions of these names, so that their samples could not be told apart.
static bool is_ambiguous(const struct name *name)
{
    static const char global[] = "__cxx_global_var_init";
    static const char thread_local[] = "__tls_init";
    return name->text[0] == '_' && name->text[1] == '_' &&
           (strncmp(name->text, global, strlen(global)) == 0 ||
            strncmp(name->text, thread_local, strlen(thread_local)) == 0);
}

// Returns whether it left a placeholder.
static bool remove_ambiguous_below(struct record *record)
{
    bool emptied = is_ambiguous(record->name);
    if (emptied)
        make_placeholder(record);
    uint32_t kept = 0;
    for (size_t i = 0; i < record->inlinees.count; i++)
        if (!remove_ambiguous_below(record->inlinees.items[i].record))
            record->inlinees.items[kept++] = record->inlinees.items[i];
    record->inlinees.count = kept;
    for (size_t i = 0; i < record->contexts.count; i++)
        emptied |= remove_ambiguous_below(record->contexts.items[i].record);
    return emptied;
}

static void remove_ambiguous(struct profile *profile, int threads)
{
    bool emptied = false;
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads) reduction(| : emptied)
    for (size_t i = 0; i < profile->functions.count; i++)
        emptied |= remove_ambiguous_below(profile->functions.entries[i].value);
    if (emptied)
        prune_placeholders(profile);
}

static bool is_warm(struct record *record, void *cold)
{
    return record->total >= *(const uint64_t *)cold;
}

static void mark_preinlined(struct record *record)
{
    record->attributes |= ATTRIBUTE_SHOULD_BE_INLINED;
    for (size_t i = 0; i < record->inlinees.count; i++)
        mark_preinlined(record->inlinees.items[i].record);
}

static void refine_functions(struct profile *profile, const struct refine_options *options, int threads)
{
    if (options->trims_cold) {
        struct summary summary = summary_compute(profile, false, threads);
        uint64_t cold = threshold_count(&summary, &options->cold);
        profile_filter(profile, is_warm, &cold);
    }
    if (options->marks_all_preinlined) {
        for (size_t i = 0; i < profile->functions.count; i++)
            mark_preinlined(profile->functions.entries[i].value);
        profile->traits.is_preinlined = true;
    }
}

static bool run_preinliner(struct profile *profile, const struct refine_options *options,
                           const struct profiled_code *code, const struct summary *summary, int threads,
                           struct error *error)
{
    struct code_sizes *sizes = options->preinliner.uses_code_sizes ? code_sizes_measure(code, threads) : NULL;
    bool is_sound = !sizes || program_check(code->program, error);
    struct call_heat heat = {threshold_count(summary, &options->cold), summary_count_at(summary, TOP_CUTOFF)};
    if (is_sound)
        preinline(profile, code->outline, &options->preinliner, sizes, heat, threads);
    code_sizes_destroy(sizes);
    return is_sound;
}

static bool refine_contexts(struct profile *profile, const struct refine_options *options,
                            const struct profiled_code *code, int threads, struct error *error)
{
    struct cold_context_options cold = {
        .merges = options->cold_merging == MERGE_COLD_ALWAYS ||
                  (options->cold_merging == MERGE_COLD_UNLESS_PREINLINING && !options->preinlines),
        .depth = options->cold_context_depth,
        .trims = options->trims_cold,
        .trims_only_base = options->preinlines,
    };
    if (options->preinlines || cold.merges || cold.trims) {
        struct summary summary = summary_compute(profile, true, threads);
        if (options->preinlines && !run_preinliner(profile, options, code, &summary, threads, error))
            return false;
        // To llvm-profgen, every context that is not hot is cold.
        cold.threshold = threshold_count(&summary, &options->hot);
        reduce_cold_contexts(profile, &cold);
    }
    if (options->nests)
        profile_nest(profile, options->copies_inlinees_to_base, threads);
    return true;
}

bool refine_profile(struct profile *profile, const struct refine_options *options, const struct profiled_code *code,
                    int threads, struct density *density, struct error *error)
{
    if (!profile->traits.has_contexts)
        refine_functions(profile, options, threads);
    else if (!refine_contexts(profile, options, code, threads, error))
        return false;
    remove_ambiguous(profile, threads);
    *density = profile_density(profile, options->density_cutoff, threads);
    return true;
}

#include "pipeline/steps/profile_making.h"

void declare_making_options(struct option_set *set, struct making_options *options, struct use_options *use)
{
    struct symbolize_options *symbolize = &options->symbolize;
    *symbolize = (struct symbolize_options){.recursion_limit = -1,
                                            .context_depth = -1,
                                            .address_depth = -1,
                                            .infers_missing_frames = true,
                                            .search_depth = UINT32_MAX};
    options->load_function_from_symbol = true;
    options->use = use;
    set->group = "The profile";
    option_flag(set, "ignore-stack-samples", &use->ignore_stack_samples, "make a flat profile despite call chains");
    option_flag(set, "use-dwarf-correlation", &options->use_dwarf_correlation, "go by lines despite pseudo probes");
    option_flag(set, "populate-profile-symbol-list", &options->populate_symbol_list,
                "list all functions, so that the compiler tells cold from new");
    option_flag(set, "fill-zero-for-all-funcs", &symbolize->fills_all_functions,
                "~give functions without samples a record too");
    option_flag(set, "update-total-samples", &symbolize->updates_totals, "~make each total the sum of its lines");
    option_flag(set, "use-fs-discriminator", &symbolize->forces_flow_sensitive,
                "~take discriminators as flow-sensitive, whatever the binary says");
    option_flag(set, "load-function-from-symbol", &options->load_function_from_symbol,
                "~=false: with probes, ignore functions without debug info");
    option_integer(set, "csprof-max-context-depth", "N", &symbolize->context_depth,
                   "keep the last N calls of contexts");
    option_integer(set, "csprof-max-unsymbolized-context-depth", "N", &symbolize->address_depth,
                   "~with probes, keep the last N calls that were not inlined");
    option_integer(set, "compress-recursion", "N", &symbolize->recursion_limit, "~fold cycles of up to N calls only");
    option_flag(set, "infer-missing-frames", &symbolize->infers_missing_frames,
                "~=false: do not restore the frames of tail calls");
    option_number(set, "max-search-depth", "N", &symbolize->search_depth, "~restore at most N such frames in a row");
    declare_refine_options(set, &options->refine);
}

void making_suit_gcc(struct making_options *options, struct use_options *use)
{
    use->ignore_stack_samples = true;
    options->symbolize.forces_flow_sensitive = true;
}

void making_adjust_program(const struct making_options *options, struct program_options *program)
{
    // Most addresses have no probe.
    program->ignore_probes = options->use_dwarf_correlation || !options->use->use_branches;
    program->ignore_bare_symbols = !options->load_function_from_symbol;
}

bool making_choose_use(const struct making_options *options, const struct use_options *use_options,
                       const struct program *program, const struct counted *counted, struct counts_use *use,
                       struct error *error)
{
    const struct program_facts *facts = program_facts(program);
    if (!choose_use(counted, use_options, facts->uses_probes && options->load_function_from_symbol, use, error))
        return false;
    if (facts->uses_probes && counted->named_contexts.count)
        return fail(error,
                    "%s has pseudo probes, but the unsymbolized profile has contexts by lines; pass "
                    "--use-dwarf-correlation",
                    facts->path);
    return true;
}

static bool refine(struct run *run, struct program *program, const struct sampled_code *sampled,
                   const struct making_options *options, struct profile *profile, struct profile_quality *quality)
{
    struct profiled_code code = {program, sampled->functions.items, sampled->functions.count, sampled->probes,
                                 sampled->outline};
    quality->line_coverage = sampled->coverage;
    if (!refine_profile(profile, &options->refine, &code, run->threads, &quality->density, &run->error))
        return false;
    if (options->populate_symbol_list)
        list_symbols(program, profile);
    run_end_stage(run, "refine");
    if (!profile->functions.count)
        return fail(&run->error, "%s: the profile is empty: no function is left in it", program_facts(program)->path);
    return program_check(program, &run->error);
}

bool make_profile(struct run *run, struct program *program, struct counted *counted, const struct counts_use *use,
                  const struct making_options *options, struct profile *profile, struct profile_quality *quality)
{
    struct chosen_counts chosen = {&counted->counts, &counted->named_contexts, *use};
    struct sampled_code code = {0};
    struct symbolize_options symbolizing = options->symbolize;
    symbolizing.may_outline = refine_takes_outline(&options->refine);
    bool done = symbolize(program, &chosen, &symbolizing, run->threads, profile, &code, &run->error);
    counted_free(counted);
    run_end_stage(run, "symbolize");
    done = done && refine(run, program, &code, options, profile, quality);
    sampled_code_free(&code);
    return done;
}

bool remake_profile(struct run *run, struct program *program, const struct making_options *options,
                    struct profile *profile, struct profile_quality *quality)
{
    struct sampled_code code = {0};
    profile->traits.has_flow_sensitive_discriminators |= program_facts(program)->has_flow_sensitive_discriminators;
    bool done = sampled_code_of_profile(program, profile, &code, &run->error) &&
                refine(run, program, &code, options, profile, quality);
    sampled_code_free(&code);
    return done;
}

void print_coverage(const struct profile_quality *quality, const struct program_facts *facts)
{
    double percent_lost = (1 - quality->line_coverage) * 100;
    if (percent_lost >= 1)
        print_note("%.1f%% of the sampled code has no %s, and is not in the profile", percent_lost,
                   facts->uses_probes ? "probes" : "debug info");
}

json_t *quality_json(const struct profile_quality *quality)
{
    return json_pack("{sf sf}", "density", quality->density.value, "line_coverage", quality->line_coverage);
}

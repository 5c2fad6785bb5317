// The stages from counts to a profile's file.
#include "base/output_file.h"
#include "pipeline/steps/conversion.h"
#include "pipeline/steps/profile_input.h"

static const double LEAST_LOSS_TOLD = 0.001;

bool choose_counts(struct conversion *conversion, const struct making_options *options)
{
    const struct program_facts *facts = program_facts(conversion->program);
    struct error *error = &conversion->run->error;
    bool has_named_contexts = conversion->named_contexts.count > 0;
    bool bare_symbols_are_functions = facts->uses_probes && options->load_function_from_symbol;
    if (!choose_use(&conversion->counts, has_named_contexts, options->use, bare_symbols_are_functions, &conversion->use,
                    error))
        return false;
    if (facts->uses_probes && has_named_contexts)
        return fail(error,
                    "%s has pseudo probes, but the unsymbolized profile has contexts by lines; pass "
                    "--use-dwarf-correlation",
                    facts->path);
    return true;
}

static struct chosen_counts chosen_counts_of(const struct conversion *conversion)
{
    return (struct chosen_counts){&conversion->counts, &conversion->named_contexts, conversion->use};
}

bool symbolize_counts(struct conversion *conversion, const struct making_options *options)
{
    struct run *run = conversion->run;
    struct chosen_counts chosen = chosen_counts_of(conversion);
    struct symbolize_options symbolizing = options->symbolize;
    symbolizing.may_outline = refine_takes_outline(&options->refine);
    conversion->profile.names = run->names;
    bool done = symbolize(conversion->program, &chosen, &symbolizing, run->threads, &conversion->profile,
                          &conversion->code, &run->error);
    if (conversion->code.coverage.unplaced >= LEAST_LOSS_TOLD)
        warnings_add(&run->warnings,
                     "%s: %.1f%% of the sampled code was called through code without debug info, so it has no context "
                     "and is not in the profile; --ignore-stack-samples or pseudo probes keep it",
                     program_facts(conversion->program)->path, conversion->code.coverage.unplaced * 100);
    counts_free(&conversion->counts);
    text_blocks_free(&conversion->named_contexts);
    return done;
}

bool read_existing_profile(struct conversion *conversion, const char *path)
{
    struct run *run = conversion->run;
    struct profile *profile = &conversion->profile;
    profile->names = run->names;
    if (!profile_read(path, profile, run->threads, &run->warnings, &run->error))
        return false;
    profile->traits.has_flow_sensitive_discriminators |=
        program_facts(conversion->program)->has_flow_sensitive_discriminators;
    return sampled_code_of_profile(conversion->program, profile, &conversion->code, &run->error);
}

bool refine(struct conversion *conversion, const struct making_options *options)
{
    struct run *run = conversion->run;
    struct program *program = conversion->program;
    struct profile *profile = &conversion->profile;
    struct sampled_code *sampled = &conversion->code;
    struct profiled_code code = {program, sampled->functions.items, sampled->functions.count, sampled->probes,
                                 sampled->outline};
    conversion->quality.coverage = sampled->coverage;
    if (!refine_profile(profile, &options->refine, &code, run->threads, &conversion->quality.density, &run->error))
        return false;
    sampled_code_free(sampled);
    if (options->populate_symbol_list)
        list_symbols(program, profile);
    if (!profile->functions.count)
        return fail(&run->error, "%s: the profile is empty: no function is left in it", program_facts(program)->path);
    return program_check(program, &run->error);
}

bool encode(struct conversion *conversion, const struct output_options *options, const char *path)
{
    struct run *run = conversion->run;
    return profile_write(&conversion->profile, options, path, run->threads, &run->warnings, &run->error);
}

bool encode_unsymbolized(struct conversion *conversion, const struct counting_options *counting,
                         const struct making_options *making)
{
    struct program *program = conversion->program;
    struct error *error = &conversion->run->error;
    uint64_t base = text_base_address(text_base_of(counting), program_facts(program));
    struct chosen_counts chosen = chosen_counts_of(conversion);
    text_blocks blocks = {0};
    struct buffer text = {0};
    group_by_context(program, &chosen, &making->symbolize, base, &blocks);
    text_counts_write(&blocks, base, &text);
    struct bytes bytes = buffer_bytes(&text);
    bool done = program_check(program, error) && output_file_write(counting->output_path, &bytes, 1, error);
    buffer_free(&text);
    text_blocks_free(&blocks);
    return done;
}

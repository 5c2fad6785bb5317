#include "pipeline/steps/making_options.h"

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

void making_suit_output(struct making_options *options, const struct output_options *output)
{
    if (output->format != FORMAT_GCOV)
        return;
    // GCC has no contexts, and its discriminators are plain numbers in which nothing is encoded.
    options->use->ignore_stack_samples = true;
    options->symbolize.forces_flow_sensitive = true;
}

void making_adjust_program(const struct making_options *options, struct program_options *program)
{
    // Most addresses have no probe.
    program->ignore_probes = options->use_dwarf_correlation || !options->use->use_branches;
    program->ignore_bare_symbols = !options->load_function_from_symbol;
}

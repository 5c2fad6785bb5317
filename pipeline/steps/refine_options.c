#include "pipeline/steps/refine_options.h"

enum { DEFAULT_HOT_CUTOFF = 990000, LAST_CUTOFF = 999999 };

static const struct refine_options defaults = {
    .preinlines = true,
    .preinliner =
        {
            .uses_code_sizes = true,
            .sorts_cycles = true,
            .hot_threshold = 1500,
            .previous_inlining_multiplier = 100,
            .min_size_limit = 100,
            .max_size_limit = 50000,
            .growth_limit = 12,
        },
    .cold_context_depth = 1,
    .nests = true,
    .density_cutoff = DEFAULT_HOT_CUTOFF,
    .density_threshold = 50,
};

static bool set_cutoff(const struct option *option, const char *value, struct error *error)
{
    uint64_t cutoff = 0;
    if (!option_parse_number(value, &cutoff, error))
        return false;
    if (cutoff > (uint64_t)option->constant)
        return fail(error, "%s is more than %d: the unit is a millionth of the counts", value, option->constant);
    *(int *)option->variable = (int)cutoff;
    return true;
}

static void option_cutoff(struct option_set *set, const char *name, int *variable, int largest, const char *help)
{
    option_add(set, (struct option){.names = name,
                                    .value_name = "MILLIONTHS",
                                    .help = help,
                                    .set = set_cutoff,
                                    .variable = variable,
                                    .constant = largest});
}

static bool set_fixed_count(const struct option *option, const char *value, struct error *error)
{
    struct count_threshold *threshold = option->variable;
    threshold->is_fixed = true;
    return option_parse_number(value, &threshold->count, error);
}

static void option_fixed_count(struct option_set *set, const char *name, struct count_threshold *variable,
                               const char *help)
{
    option_add(set, (struct option){
                        .names = name, .value_name = "N", .help = help, .set = set_fixed_count, .variable = variable});
}

static bool set_cold_merging(const struct option *option, const char *value, struct error *error)
{
    bool merges = false;
    bool is_valid = option_parse_truth(value, &merges, error);
    *(enum cold_merging *)option->variable = merges ? MERGE_COLD_ALWAYS : MERGE_COLD_NEVER;
    return is_valid;
}

void declare_threshold_options(struct option_set *set, struct count_threshold *hot, struct count_threshold *cold)
{
    *hot = (struct count_threshold){.cutoff = DEFAULT_HOT_CUTOFF};
    *cold = (struct count_threshold){.cutoff = LAST_CUTOFF};
    option_cutoff(set, "profile-summary-cutoff-hot", &hot->cutoff, LAST_CUTOFF,
                  "~the largest counts that make up this share are hot (default: 990000)");
    option_cutoff(set, "profile-summary-cutoff-cold", &cold->cutoff, LAST_CUTOFF,
                  "~counts beyond this share are cold (default: 999999)");
    option_fixed_count(set, "profile-summary-hot-count", hot, "~the least hot count, in place of the cutoff");
    option_fixed_count(set, "profile-summary-cold-count", cold, "~the largest cold count, in place of the cutoff");
    option_ignored(set, "profile-summary-contextless", false);
}

static void declare_preinliner_options(struct option_set *set, struct preinliner_options *options)
{
    option_flag(set, "use-context-cost-for-preinliner", &options->uses_code_sizes,
                "~take sizes from the binary, not from the number of lines (default: true)");
    option_flag(set, "sort-profiled-scc-member", &options->sorts_cycles,
                "~visit a cycle of functions along its hottest calls (default: true)");
    option_flag(set, "csspgo-replay-preinline", &options->replays, "~inline what the profiled build inlined");
    option_integer(set, "sample-profile-hot-inline-threshold", "N", &options->hot_threshold,
                   "~the hottest calls may inline 100 N bytes (default: 1500)");
    option_integer(set, "sample-profile-cold-inline-threshold", "N", &options->cold_threshold,
                   "~cold calls may inline fewer than N bytes (default: 0)");
    option_integer(set, "csspgo-preinliner-multiplier-for-previous-inlining", "N",
                   &options->previous_inlining_multiplier,
                   "~allow N times the size where the profiled build inlined (default: 100)");
    option_integer(set, "sample-profile-inline-growth-limit", "N", &options->growth_limit,
                   "~a function may grow to N times its size (default: 12)");
    option_integer(set, "sample-profile-inline-limit-min", "BYTES", &options->min_size_limit,
                   "~any function may grow to this size (default: 100)");
    option_integer(set, "sample-profile-inline-limit-max", "BYTES", &options->max_size_limit,
                   "~inlining stops at this size (default: 50000)");
}

void declare_refine_options(struct option_set *set, struct refine_options *options)
{
    *options = defaults;
    set->group = "Refining";
    option_flag(set, "csspgo-preinliner", &options->preinlines,
                "keep only the contexts that are worth inlining (default: true)");
    option_flag(set, "gen-cs-nested-profile", &options->nests, "write contexts as inlinees (default: true)");
    option_flag(set, "generate-merged-base-profiles", &options->copies_inlinees_to_base,
                "~when nesting, also add each inlinee to its function's own record");
    option_flag(set, "trim-cold-profile", &options->trims_cold, "drop cold functions and contexts");
    option_add(set, (struct option){.names = "csprof-merge-cold-context",
                                    .help = "cut cold contexts short (default: only without the pre-inliner)",
                                    .set = set_cold_merging,
                                    .variable = &options->cold_merging});
    option_number(set, "csprof-max-cold-context-depth", "N", &options->cold_context_depth,
                  "~the frames that a cold context keeps (default: 1)");
    option_flag(set, "mark-all-context-preinlined", &options->marks_all_preinlined,
                "~without contexts: tell the compiler to inline as the profiled build did");
    declare_preinliner_options(set, &options->preinliner);
    declare_threshold_options(set, &options->hot, &options->cold);
    option_flag(set, "show-density", &options->shows_density, "print the profile's density");
    option_real(set, "profile-density-threshold", "X", &options->density_threshold,
                "~warn of a density below this (default: 50)");
    option_cutoff(set, "profile-density-cutoff-hot", &options->density_cutoff, SUMMARY_SCALE,
                  "~the share of the counts that the density is taken over (default: 990000)");
}

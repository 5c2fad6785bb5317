// From counts to a finished profile: the stages symbolize and refine, with their options.
#pragma once

#include "pipeline/steps/account.h"
#include "pipeline/steps/refine_options.h"
#include "stages/symbolize/symbolize.h"

struct making_options {
    struct symbolize_options symbolize;
    struct refine_options refine;
    const struct use_options *use;
    bool use_dwarf_correlation, load_function_from_symbol, populate_symbol_list;
};

struct profile_quality {
    struct density density;
    double line_coverage; // The share of the sampled instructions that have a source line or lie in probed code.
};

// Sets the defaults too. `use` gets --ignore-stack-samples.
void declare_making_options(struct option_set *set, struct making_options *options, struct use_options *use);
// GCC has no contexts, and its discriminators are plain numbers in which nothing is encoded.
void making_suit_gcc(struct making_options *options, struct use_options *use);
// Sets what these options say about how a binary is opened.
void making_adjust_program(const struct making_options *options, struct program_options *program);
// Chooses which of the counts make the profile. `use` is set even if this fails.
bool making_choose_use(const struct making_options *options, const struct use_options *use_options,
                       const struct program *program, const struct counted *counted, struct counts_use *use,
                       struct error *error);

// `profile` must be empty, with its name pool set; free it whatever the outcome. Frees the counts as soon as it can,
// as counted_free does. Ends the stages "symbolize" and "refine", and prints nothing. Threads that make profiles at
// the same time need a `run` each.
bool make_profile(struct run *run, struct program *program, struct counted *counted, const struct counts_use *use,
                  const struct making_options *options, struct profile *profile, struct profile_quality *quality);
// The same for a profile that exists already.
bool remake_profile(struct run *run, struct program *program, const struct making_options *options,
                    struct profile *profile, struct profile_quality *quality);

// Ends the account with the share of the code that the profile lacks, unless that is next to none.
void print_coverage(const struct profile_quality *quality, const struct program_facts *facts);
// {"density", "line_coverage"}
json_t *quality_json(const struct profile_quality *quality);

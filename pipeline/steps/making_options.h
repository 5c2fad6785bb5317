// The options that say how counts become a profile: those of the stages symbolize and refine.
#pragma once

#include "pipeline/steps/account.h"
#include "pipeline/steps/profile_output.h"
#include "pipeline/steps/refine_options.h"
#include "stages/symbolize/symbolize.h"

struct making_options {
    struct symbolize_options symbolize;
    struct refine_options refine;
    struct use_options *use; // Shared with the counting options.
    bool use_dwarf_correlation, load_function_from_symbol, populate_symbol_list;
};

// Sets the defaults too. `use` gets --ignore-stack-samples, and must last as long as the options.
void declare_making_options(struct option_set *set, struct making_options *options, struct use_options *use);
// Sets what the output's format asks for.
void making_suit_output(struct making_options *options, const struct output_options *output);
// Sets what these options say about how a binary is opened.
void making_adjust_program(const struct making_options *options, struct program_options *program);

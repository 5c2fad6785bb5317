// Which of the counts a profile is made from, and the account of samples that follows from it, in words and as JSON.
#pragma once

#include <jansson.h>

#include "formats/counts/counts.h"
#include "pipeline/cli/command.h"

// For counts that are only stored.
extern const struct counts_use use_of_everything;

struct use_options {
    bool ignore_stack_samples;
    bool use_branches; // Else plain address samples.
};

// `bare_symbols_are_functions` holds with probes, unless the user turned it off. `use` is set even if this fails,
// which it does if inputs with and without call chains are mixed, or if nothing is left to make a profile from.
bool choose_use(const struct counts *counts, bool has_named_contexts, const struct use_options *options,
                bool bare_symbols_are_functions, struct counts_use *use, struct error *error);

uint64_t samples_used(const struct sample_account *account, const struct counts_use *use);
// {"read", "used", "dropped": {REASON: N}, ...}
json_t *account_json(const struct sample_account *account, const struct counts_use *use);
// A line, and one more for each reason that samples were dropped.
void print_account(const struct sample_account *account, const struct counts_use *use);

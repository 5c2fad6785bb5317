// From a command's inputs to the counts of one binary, with the options that say how, and the account of it.
#pragma once

#include "pipeline/steps/account.h"
#include "pipeline/steps/inputs.h"
#include "stages/count/count.h"

struct counting_options {
    struct input_options inputs;
    struct optional_number pid;
    struct use_options use; // The command declares --ignore-stack-samples, if it makes a profile.
    bool use_offset, use_first_loadable_segment;
    const char *report_path;

    // Only for commands with one binary.
    text_list mapped_as;
    bool ignore_build_id, kernel, show_mmap_events, show_detailed_warning;

    // No options: the command sets these.
    bool takes_named_contexts; // It symbolizes them.
    const char *output_path;   // Kept from replacing an input.
    bool output_is_counts;     // It may then be named as an input too.
};

// Sets the defaults. Takes the command's arguments as inputs.
void declare_counting_options(struct option_set *set, struct counting_options *options);
void declare_one_binary_options(struct option_set *set, struct counting_options *options);

struct count_options count_options_of(const struct counting_options *options, int threads);
// With the folders expanded. Fails if there is none.
bool list_counting_inputs(const struct counting_options *options, input_list *inputs, struct error *error);

// Ends the stages "unwind" and "combine". Fails with the cause if the inputs hold nothing of the program; then there
// is nothing to free.
bool count_inputs(struct run *run, const struct counting_options *options, struct program *program,
                  struct counted *counted);

// For the end of a command: prints the account, and writes the --report. `more` is null or has further members for
// the report, and is released. `counted` may have been freed.
bool report_counting(struct run *run, const struct counting_options *options, const struct counted *counted,
                     const struct counts_use *use, json_t *more);

// The options that say which inputs are counted and how, and the checks that keep an output from replacing an input.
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

    // The command sets these.
    const char *output_path;
    bool output_is_counts;     // It may then be named as an input too, for a running sum.
    bool takes_named_contexts; // The command symbolizes them.
};

// Sets the defaults. Takes the command's arguments as inputs.
void declare_counting_options(struct option_set *set, struct counting_options *options);
void declare_one_binary_options(struct option_set *set, struct counting_options *options);

enum text_base text_base_of(const struct counting_options *options);
struct count_options count_options_of(const struct counting_options *options, int threads);

// With the folders expanded. Fails if there is none, or if an output would replace one.
bool list_counting_inputs(const struct counting_options *options, input_list *inputs, struct error *error);
// Before any work is done: fails if the output or the report cannot be written, or would replace a file of the program.
bool check_outputs(const struct counting_options *options, const struct program_options *program, struct error *error);
// Either path may be null. `role` says in the message what the second is.
bool check_not_replaced(const char *output_path, const char *path, const char *role, struct error *error);

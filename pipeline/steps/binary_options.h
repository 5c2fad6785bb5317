// The options that name one binary and its debug info.
#pragma once

#include "pipeline/cli/command.h"
#include "stages/program/program.h"

struct binary_options {
    struct program_options program;
    text_list debug_directories;
};

void declare_binary_options(struct option_set *set, struct binary_options *options);
// All of those but --binary.
void declare_debug_options(struct option_set *set, struct binary_options *options);
// Null on failure.
struct program *open_binary(struct run *run, struct binary_options *options);

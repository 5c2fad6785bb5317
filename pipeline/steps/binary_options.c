#include "pipeline/steps/binary_options.h"

void declare_binary_options(struct option_set *set, struct binary_options *options)
{
    option_text(set, "binary", "FILE", &options->program.path, "the profiled executable or library");
    declare_debug_options(set, options);
}

void declare_debug_options(struct option_set *set, struct binary_options *options)
{
    option_text(set, "debug-binary", "FILE", &options->program.debug_path, "its debug info, if that is apart");
    option_list(set, "debug-dir", "DIR", &options->debug_directories, "a tree of debug files by build id");
    option_text(set, "dwp", "FILE", &options->program.dwp_path, "~its package of split DWARF");
}

struct program *open_binary(struct run *run, struct binary_options *options)
{
    options->program.threads = run->threads;
    options->program.debug_directories = options->debug_directories.items;
    options->program.debug_directory_count = options->debug_directories.count;
    return program_open(&options->program, run->names, &run->error);
}

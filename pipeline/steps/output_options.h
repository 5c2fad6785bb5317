// The options that say how a sample profile is written.
#pragma once

#include "formats/sample/encoding.h"
#include "pipeline/cli/options.h"

struct output_options {
    int format; // An enum profile_format.
    // Unset, these follow the profile, so that a conversion loses nothing.
    enum tristate use_md5, partial, write_vtables;
    bool compress, split, typified, composite;
    uint64_t gcov_version;
    uint64_t size_limit; // Zero for none.
    const char *shard_folder;
    const char *symbol_list_path;
    bool drop_symbol_list;
    // No option sets this. It is for profiles that users gave, of which nothing may go unmentioned.
    bool warn_of_losses;
};

// Sets the defaults too. `path` gets -o and --output, and `--keep-shards` is offered; with null, neither is.
void declare_output_options(struct option_set *set, struct output_options *options, const char **path);
// For wrong usage, before any work is done.
bool output_options_check(const struct output_options *options, struct error *error);

// Warns of options that the format ignores, and of layouts that few compilers read.
struct encoding choose_encoding(const struct output_options *options, const struct profile_traits *traits,
                                struct warnings *warnings);

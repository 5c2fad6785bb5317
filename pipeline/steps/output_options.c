#include "pipeline/steps/output_options.h"

#include "formats/sample/gcov.h"

void declare_output_options(struct option_set *set, struct output_options *options, const char **path)
{
    *options = (struct output_options){.format = FORMAT_EXTBINARY, .gcov_version = GCOV_VERSION_DEFAULT};
    set->group = "Output";
    if (path)
        option_text(set, "output|o", "FILE", path, "where to write; - is standard output");
    option_choice(set, "format", PROFILE_FORMAT_NAMES, &options->format, "the file format (default: extbinary)");
    option_tristate(set, "use-md5", &options->use_md5, "store MD5 hashes in place of names");
    option_flag(set, "compress-all-sections", &options->compress, "compress the sections of ExtBinary");
    option_number(set, "output-size-limit", "BYTES", &options->size_limit, "drop the coldest functions to fit");
    option_number(set, "gcov-version", "N", &options->gcov_version, "2 for GCC 12 to 15 (default), 1 for older ones");
    option_flag(set, "split-layout", &options->split, "~keep functions without inlinees in sections of their own");
    option_tristate(set, "gen-partial-profile", &options->partial, "~mark that a missing function need not be cold");
    option_text(set, "prof-sym-list", "FILE", &options->symbol_list_path, "~add these names to the symbol list");
    option_flag(set, "drop-profile-symbol-list", &options->drop_symbol_list, "~drop the inputs' symbol lists");
    option_tristate(set, "extbinary-write-vtable-type-prof", &options->write_vtables,
                    "~write vtable counts (default: if there are any)");
    option_flag(set, "extbinary-force-typified-prof", &options->typified, "~write typed blocks, as first drafted");
    option_flag(set, "extbinary-composite-prof", &options->composite, "~write typed blocks, as version 105");
    if (path)
        option_text(set, "keep-shards", "DIR", &options->shard_folder, "~also leave each shard there, as a profile");
}

bool output_options_check(const struct output_options *options, struct error *error)
{
    if (options->typified && options->composite)
        return fail(error, "--extbinary-force-typified-prof and --extbinary-composite-prof are different layouts; "
                           "choose one");
    return gcov_version_is_known(options->gcov_version) || fail(error, "--gcov-version must be 1 or 2");
}

static bool is_wanted(enum tristate option, bool by_default)
{
    return option == TRISTATE_UNSET ? by_default : option == TRISTATE_ON;
}

static void warn_of_ignored_options(const struct output_options *options, struct warnings *warnings)
{
    const struct {
        bool is_given;
        const char *name;
    } for_extbinary[] = {
        {options->use_md5 == TRISTATE_ON, "use-md5"},
        {options->compress, "compress-all-sections"},
        {options->partial == TRISTATE_ON, "gen-partial-profile"},
        {options->split && options->format != FORMAT_TEXT, "split-layout"},
        {options->typified, "extbinary-force-typified-prof"},
        {options->composite, "extbinary-composite-prof"},
    };
    for (size_t i = 0; i < COUNT_OF(for_extbinary); i++)
        if (for_extbinary[i].is_given)
            warnings_add(warnings, "--%s is ignored: it applies only to the extbinary format", for_extbinary[i].name);
}

struct encoding choose_encoding(const struct output_options *options, const struct profile_traits *traits,
                                struct warnings *warnings)
{
    struct encoding encoding = {.format = (enum profile_format)options->format,
                                .split = options->split,
                                .gcov_version = (uint32_t)options->gcov_version};
    if (encoding.format != FORMAT_EXTBINARY) {
        warn_of_ignored_options(options, warnings);
        return encoding;
    }
    encoding.compress = options->compress;
    encoding.hash_names = is_wanted(options->use_md5, traits->has_hashed_names);
    encoding.is_partial = is_wanted(options->partial, traits->is_partial);
    encoding.syntax.has_vtables = is_wanted(options->write_vtables, traits->has_vtables);
    if (options->typified || options->composite) {
        encoding.syntax.layout = options->typified ? LAYOUT_TYPIFIED : LAYOUT_COMPOSITE;
    } else if (traits->has_opaque_blocks) {
        encoding.syntax.layout = traits->was_typified ? LAYOUT_TYPIFIED : LAYOUT_COMPOSITE;
        warnings_add(warnings, "the profile has blocks of unknown type, so the output keeps the %s layout",
                     traits->was_typified ? "typified" : "composite");
    }
    if (encoding.syntax.layout == LAYOUT_TYPIFIED)
        warnings_add(warnings, "the typified layout is a draft: released compilers read such a profile as empty");
    return encoding;
}

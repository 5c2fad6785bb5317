#include "pipeline/steps/profile_output.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_stream.h"
#include "base/text_lines.h"
#include "formats/sample/gcov.h"
#include "stages/encode/encode.h"
#include "stages/refine/size_limit.h"

enum { PERCENT = 100 };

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

static struct encoding choose_encoding(const struct output_options *options, const struct profile_traits *traits,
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

static bool read_symbol_list(const char *path, struct profile *profile, struct error *error)
{
    struct input_stream *stream = input_stream_open(path, error);
    if (!stream)
        return false;
    struct buffer text = {0};
    bool was_read = input_stream_read_all(stream, &text, error);
    input_stream_close(stream);
    if (was_read && text.count && memchr(text.items, 0, text.count))
        was_read =
            fail(error, "%s: a list of symbols cannot hold zero bytes; if it is in UTF-16, save it as UTF-8", path);
    struct text_lines lines = text_lines_over(buffer_bytes(&text));
    for (struct bytes line; was_read && text_lines_next(&lines, &line);)
        vector_push(&profile->symbols, name_intern(profile->names, (const char *)line.data, line.size));
    buffer_free(&text);
    return was_read;
}

struct writing {
    struct encoding encoding;
    int threads;
};

static bool write_file(const struct listing *listing, const struct writing *writing, const char *path,
                       struct error *error)
{
    struct sink sink = {.file = output_file_open(path, error)};
    if (!sink.file)
        return false;
    encode_listing(listing, &writing->encoding, writing->threads, &sink);
    return output_file_close(sink.file, error);
}

static char *shard_path(const char *folder, size_t index)
{
    return text_format("%s/shard-%05zu.prof", folder, index);
}

static bool write_shard(const struct listing *listing, struct shard shard, const struct writing *writing,
                        const char *path, struct error *error)
{
    struct profile part = listing_extract(listing, shard.begin, shard.end);
    if (shard.begin == 0)
        vector_append(&part.symbols, listing->profile->symbols.items, listing->profile->symbols.count);
    struct listing part_listing = listing_create(&part, 1);
    bool written = write_file(&part_listing, &(struct writing){writing->encoding, 1}, path, error);
    listing_free(&part_listing);
    profile_free(&part);
    return written;
}

static bool keep_shards(const struct listing *listing, const struct writing *writing, const char *folder,
                        struct error *error)
{
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return fail_errno(error, "%s: cannot make the folder for shards", folder);
    shard_vector shards = shards_plan(listing);
    struct earliest_error earliest = {0};
#pragma omp parallel for schedule(dynamic) num_threads(writing->threads)
    for (size_t i = 0; i < shards.count; i++) {
        struct error own;
        char *path = shard_path(folder, i);
        if (!write_shard(listing, shards.items[i], writing, path, &own))
            earliest_error_offer(&earliest, i, &own);
        free(path);
    }
    // What an earlier, larger profile left would spoil a merge of the folder.
    for (size_t i = shards.count, removed = true; removed; i++) {
        char *path = shard_path(folder, i);
        removed = unlink(path) == 0;
        free(path);
    }
    vector_free(&shards);
    return earliest_error_check(&earliest, error);
}

static void warn_of_dropped(const struct listing *whole, const struct profile *fitted,
                            const struct size_limit_outcome *outcome, uint64_t limit, const char *path,
                            struct warnings *warnings)
{
    const char *records = fitted->traits.has_contexts ? "contexts" : "functions";
    size_t record_count = whole->hottest.count;
    size_t symbol_count = whole->profile->symbols.count;
    if (outcome->kept_records < record_count || fitted->symbols.count < symbol_count)
        warnings_add(warnings,
                     "%s: to fit in %" PRIu64 " bytes, %zu of %zu %s and %zu of %zu listed symbols were dropped; "
                     "%.2f%% of the counts are left",
                     path, limit, record_count - outcome->kept_records, record_count, records,
                     symbol_count - fitted->symbols.count, symbol_count, outcome->kept_share * PERCENT);
    if (outcome->passed_over)
        warnings_add(warnings, "%s: colder %s fill the room of %zu that did not fit, the hottest of which is %s", path,
                     records, outcome->passed_over, outcome->hottest_passed_over->text);
}

// Replaces the listing by one of `fitted`.
static bool apply_size_limit(struct listing *listing, struct profile *fitted, const struct size_limit *limit,
                             const char *path, struct warnings *warnings, struct error *error)
{
    struct size_limit_outcome outcome;
    if (!size_limit_fit(listing, limit, fitted, &outcome))
        return fail(error, "%s: not even one function fits in %" PRIu64 " bytes", path, limit->bytes);
    warn_of_dropped(listing, fitted, &outcome, limit->bytes, path, warnings);
    listing_free(listing);
    *listing = listing_create(fitted, limit->threads);
    return true;
}

bool profile_write(struct profile *profile, const struct output_options *options, const char *path, int threads,
                   struct warnings *warnings, struct error *error)
{
    struct writing writing = {choose_encoding(options, &profile->traits, warnings), threads};
    if (!encoding_check(&writing.encoding, profile, error))
        return false;
    if (writing.encoding.format != FORMAT_TEXT && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail(error, "a binary profile is not for a terminal; name a file with -o, or use --format=text");
    if (options->drop_symbol_list)
        profile->symbols.count = 0;
    if (options->symbol_list_path && !read_symbol_list(options->symbol_list_path, profile, error))
        return false;
    if (options->warn_of_losses)
        encoding_list_losses(&writing.encoding, profile, warnings);
    if (writing.encoding.format != FORMAT_EXTBINARY)
        profile->symbols.count = 0;
    profile_drop_repeated_symbols(profile);

    struct listing listing = listing_create(profile, threads);
    struct profile fitted = {0};
    struct size_limit limit = {options->size_limit, &writing.encoding, threads};
    bool written = (!limit.bytes || apply_size_limit(&listing, &fitted, &limit, path, warnings, error)) &&
                   (!options->shard_folder || keep_shards(&listing, &writing, options->shard_folder, error)) &&
                   write_file(&listing, &writing, path, error);
    listing_free(&listing);
    profile_free(&fitted);
    return written;
}

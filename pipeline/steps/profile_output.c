#include "pipeline/steps/profile_output.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text_lines.h"
#include "pipeline/steps/profile_input.h"
#include "stages/encode/encode.h"
#include "stages/refine/size_limit.h"

static bool read_symbol_list(const char *path, struct profile *profile, struct error *error)
{
    struct profile_file file = {0};
    bool was_read = profile_file_load(path, &file, error);
    if (was_read && file.bytes.size && memchr(file.bytes.data, 0, file.bytes.size))
        was_read =
            fail(error, "%s: a list of symbols cannot hold zero bytes; if it is in UTF-16, save it as UTF-8", path);
    struct text_lines lines = text_lines_over(file.bytes);
    for (struct bytes line; was_read && text_lines_next(&lines, &line);)
        vector_push(&profile->symbols, name_intern(profile->names, (const char *)line.data, line.size));
    profile_file_free(&file);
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

// What an earlier, larger profile left would spoil a merge of the folder.
static void remove_shards_from(const char *folder, size_t index)
{
    for (bool was_there = true; was_there; index++) {
        char *path = shard_path(folder, index);
        was_there = unlink(path) == 0;
        free(path);
    }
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
    remove_shards_from(folder, shards.count);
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
                     symbol_count - fitted->symbols.count, symbol_count, outcome->kept_share * 100);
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

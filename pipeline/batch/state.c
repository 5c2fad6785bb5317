#include "pipeline/batch/state.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/input_stream.h"
#include "base/lz4_file.h"
#include "base/text_lines.h"
#include "formats/counts/counts_file.h"
#include "pipeline/batch/folders.h"
#include "stages/program/digest.h"

enum {
    // Raise it when a release stores entries otherwise, or counts the same trace otherwise.
    VERSION = 1,
    LONGEST_HEADER = 64 + PATH_MAX,
    HEXADECIMAL = 16,
    ABANDONED_SECONDS = 3600,
};

static const char magic[] = "PMSTATE";

// Zero until it is known. Two threads may both work one out.
struct binary_digests {
    _Atomic uint64_t code, functions;
};

struct state {
    const char *folder;
    const struct catalog *catalog;
    uint64_t options_hash, catalog_hash;
    struct binary_digests *digests;
};

void trace_counts_free(struct trace_counts *counted)
{
    trace_record_free(&counted->record);
    for (size_t i = 0; i < counted->counts.count; i++)
        counts_free(&counted->counts.items[i]);
    vector_free(&counted->counts);
    buffer_free(&counted->storage);
}

static uint64_t match_hash(const struct catalog *catalog, const char *path, struct bytes build_id)
{
    struct match match = wanted_match(catalog->wanted, path, build_id);
    return match_takes_samples(match) ? mix_bits(binary_key(&catalog->binaries.items[match.binary]) + match.kind) : 0;
}

bool state_folder_create(const char *folder, struct error *error)
{
    return folder_create(folder, error) &&
           (access(folder, W_OK) == 0 || fail_errno(error, "%s: cannot write to the folder", folder));
}

struct state *state_open(const char *folder, const struct catalog *catalog, const struct split_options *options)
{
    const int64_t settings[] = {options->has_pid, options->pid, options->addresses_only};
    struct state *state = allocate(struct state, 1);
    *state = (struct state){
        .folder = folder,
        .catalog = catalog,
        .options_hash = XXH3_64bits(settings, sizeof settings),
        .digests = allocate_zeroed(struct binary_digests, catalog->binaries.count),
    };
    for (size_t i = 0; i < catalog->binaries.count; i++) {
        const struct binary *binary = &catalog->binaries.items[i];
        state->catalog_hash += XXH3_64bits_withSeed(binary->path, strlen(binary->path), binary_key(binary));
    }
    return state;
}

void state_close(struct state *state)
{
    if (state)
        free(state->digests);
    free(state);
}

static uint64_t path_hash_of(const char *real_path)
{
    return XXH3_64bits(real_path, strlen(real_path));
}

// Starts an entry for this state of the input, and returns the entry's path; null if the input has gone.
static char *start_entry(const struct state *state, const char *path, struct input_stamp stamp, struct buffer *header)
{
    char real[PATH_MAX];
    if (!stamp.is_lasting || !realpath(path, real))
        return NULL;
    buffer_put_text(header, magic);
    store_text(header, real);
    buffer_put_u32(header, VERSION);
    buffer_put_u64(header, state->options_hash);
    buffer_put_u64(header, stamp.size);
    buffer_put_u64(header, stamp.changed_nanoseconds);
    return text_format("%s/%016" PRIx64 "-%016" PRIx64 ".state", state->folder, path_hash_of(real),
                       state->options_hash);
}

static uint64_t digest_for(struct state *state, uint32_t binary, const struct sample_account *account)
{
    struct program *program = state->catalog->binaries.items[binary].program;
    struct binary_digests *known = &state->digests[binary];
    if (!known->code)
        known->code = program_code_digest(program) | 1;
    const uint64_t *figures = account->figures;
    if (!figures[FIGURE_CHAIN] && !figures[FIGURE_CHAIN_IN_BARE_PROLOGUE] && !figures[FIGURE_UNRELIABLE_CHAIN])
        return known->code;
    if (!known->functions)
        known->functions = program_function_digest(program) | 1;
    return mix_bits(known->code) + known->functions;
}

// A hash of all that the binaries had to do with the record. A binary that the trace never mapped has no part in it,
// so tonight's new build leaves the older entries good.
static uint64_t dependence_of(struct state *state, const struct trace_record *record)
{
    uint64_t hash = record->files.count ? 0 : state->catalog_hash;
    for (size_t i = 0; i < record->files.count; i++) {
        const struct recorded_file *file = &record->files.items[i];
        hash = mix_bits(hash + match_hash(state->catalog, file->path, file->build_id));
    }
    for (size_t i = 0; i < record->parts.count; i++) {
        const struct trace_part *part = &record->parts.items[i];
        uint32_t binary = catalog_index_of(state->catalog, part->binary_key);
        hash = mix_bits(hash + (binary == NO_BINARY ? 0 : digest_for(state, binary, &part->account)));
    }
    return hash;
}

static bool load_entry(struct state *state, struct bytes header, struct trace_counts *counted)
{
    struct cursor cursor = cursor_over(buffer_bytes(&counted->storage));
    if (!bytes_equal(cursor_bytes(&cursor, header.size), header))
        return false;
    counted->record = trace_record_load(&cursor);
    if (cursor_u64(&cursor) != dependence_of(state, &counted->record) || cursor.overrun)
        return false;
    for (size_t i = 0; i < counted->record.parts.count; i++) {
        struct counts counts;
        struct bytes identity;
        struct error ignored;
        if (catalog_index_of(state->catalog, counted->record.parts.items[i].binary_key) == NO_BINARY ||
            !counts_decode(load_bytes(&cursor), &counts, &identity, &ignored))
            return false;
        vector_push(&counted->counts, counts);
    }
    return true;
}

bool state_load(struct state *state, const char *path, struct trace_counts *counted)
{
    struct buffer header = {0};
    struct error ignored;
    char *entry = start_entry(state, path, input_stamp_of(path), &header);
    bool loaded = entry && input_file_read(entry, &counted->storage, &ignored) &&
                  load_entry(state, buffer_bytes(&header), counted);
    if (!loaded)
        trace_counts_free(counted);
    buffer_free(&header);
    free(entry);
    return loaded;
}

static void store_counts(struct state *state, const struct trace_counts *counted, struct buffer *stored)
{
    trace_record_store(&counted->record, stored);
    buffer_put_u64(stored, dependence_of(state, &counted->record));
    struct buffer encoded = {0};
    for (size_t i = 0; i < counted->counts.count; i++) {
        uint32_t binary = catalog_index_of(state->catalog, counted->record.parts.items[i].binary_key);
        encoded.count = 0;
        counts_encode(&counted->counts.items[i],
                      program_facts(state->catalog->binaries.items[binary].program)->identity, &encoded);
        store_bytes(stored, buffer_bytes(&encoded));
    }
    buffer_free(&encoded);
}

// `stamp` is from before the input was read, so an entry of one that changed meanwhile is never loaded.
bool state_save(struct state *state, const char *path, struct input_stamp stamp, const struct trace_counts *counted,
                struct error *error)
{
    struct buffer stored = {0};
    char *entry = start_entry(state, path, stamp, &stored);
    if (!entry)
        return true;
    store_counts(state, counted, &stored);
    bool saved = lz4_file_write(entry, buffer_bytes(&stored), error);
    buffer_free(&stored);
    free(entry);
    return saved;
}

static bool input_has_gone(const char *entry)
{
    struct error ignored;
    struct input_stream *stream = input_stream_open(entry, &ignored);
    if (!stream)
        return false;
    struct bytes start = {0};
    bool has_gone = input_stream_peek(stream, LONGEST_HEADER, &start, &ignored);
    struct cursor cursor = cursor_over(start);
    has_gone = has_gone && cursor_take_text(&cursor, magic) && access(cursor_string(&cursor), F_OK) != 0 &&
               (errno == ENOENT || errno == ENOTDIR);
    input_stream_close(stream);
    return has_gone;
}

static bool is_abandoned(const char *temporary)
{
    struct stat status;
    return stat(temporary, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_SECONDS;
}

typedef MAP(uint64_t, bool) hash_set;

static hash_set path_hashes_of(const input_list *inputs, int threads)
{
    uint64_t *hashes = allocate(uint64_t, inputs->count);
#pragma omp parallel for num_threads(threads)
    for (size_t i = 0; i < inputs->count; i++) {
        char real[PATH_MAX];
        hashes[i] = realpath(inputs->items[i].path, real) ? path_hash_of(real) : 0;
    }
    hash_set set = {0};
    for (size_t i = 0; i < inputs->count; i++)
        map_insert(&set, &hashes[i]);
    free(hashes);
    return set;
}

// The entries of this run's inputs need not be opened.
static bool is_obsolete(const char *path, const hash_set *current)
{
    const char *name = basename(path);
    if (fnmatch("*.state", name, 0) != 0)
        return fnmatch(".profmill-*.tmp", name, 0) == 0 && is_abandoned(path);
    uint64_t hash = strtoull(name, NULL, HEXADECIMAL);
    return map_find(current, &hash) == MAP_ABSENT && input_has_gone(path);
}

void state_prune(const char *folder, const input_list *inputs, int threads)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    hash_set current = path_hashes_of(inputs, threads);
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        char *path = text_format("%s/%s", folder, file->d_name);
        if (is_obsolete(path, &current))
            unlink(path);
        free(path);
    }
    map_free(&current);
    closedir(listing);
}

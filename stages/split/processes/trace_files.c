#include "stages/split/processes/trace_files.h"

#include <elf.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "stages/program/identity.h"

// The right binary has next to no misfits, and an unrelated one next to no fits.
enum { LEAST_MISFITS = 50, FITS_PER_MISFIT = 10, MISFITS_PER_STRAY_FIT = 100 };

static uint64_t key_of_path(const char *path)
{
    if (trace_path_kernel_symbol(path))
        path = KERNEL_MAPPING_NAME;
    return trace_path_hash(path, strlen(path));
}

static struct bytes keep_bytes(struct arena *arena, struct bytes bytes)
{
    return (struct bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

void trace_files_add_build_id(struct trace_files *files, const char *path, struct bytes id)
{
    uint64_t key = key_of_path(path);
    struct known_build_id *known = map_value(&files->build_ids, &key);
    known->has_rivals |= known->id.size && !bytes_equal(known->id, id);
    if (!known->id.size || wanted_match(files->wanted, path, id).kind == MATCH_CERTAIN)
        known->id = keep_bytes(files->texts, id);
}

// Gives the file the build id in the table, unless it has one, and matches it.
static void identify(const struct trace_files *files, struct mapped_file *file)
{
    uint64_t key = key_of_path(file->path);
    uint32_t index = file->build_id.size ? MAP_ABSENT : map_find(&files->build_ids, &key);
    if (index != MAP_ABSENT)
        file->build_id = files->build_ids.entries[index].value.id;
    file->match = wanted_match(files->wanted, file->path, file->build_id);
    if (index != MAP_ABSENT && files->build_ids.entries[index].value.has_rivals)
        file->match.kind = MIN(file->match.kind, MATCH_NAME);
}

struct trace_file *trace_files_find(struct trace_files *files, const char *path, struct bytes build_id)
{
    size_t length = strlen(path);
    uint64_t path_hash = trace_path_hash(path, length);
    uint64_t key = build_id.size ? path_hash + trace_path_hash((const char *)build_id.data, build_id.size) : path_hash;
    struct trace_file **file = map_value(&files->files, &key);
    if (*file)
        return *file;
    *file = arena_array(files->texts, struct trace_file, 1);
    **file = (struct trace_file){
        .listed = {.path = arena_text(files->texts, path, length), .build_id = keep_bytes(files->texts, build_id)},
        .path_hash = path_hash,
        .is_anonymous = trace_path_is_anonymous(path),
    };
    identify(files, &(*file)->listed);
    return *file;
}

static bool refuse_other_build(const struct trace_files *files, const struct mapped_file *file, struct error *error)
{
    const struct program_facts *facts = program_facts(wanted_program(files->wanted, file->match.binary));
    char *recorded = build_id_text(file->build_id);
    char *given = build_id_text(facts->build_id);
    error_set(error,
              "recorded from another build: %s had build id %s, but %s has %s; give the binary that ran, or "
              "--ignore-build-id if the code is the same",
              file->path, recorded, facts->path, given);
    free(recorded);
    free(given);
    return false;
}

// In a stream the build ids may come after the samples, which were then matched by name.
static bool confirm_match(const struct trace_files *files, struct trace_file *file, struct error *error)
{
    if (file->listed.build_id.size || file->is_assumed)
        return true;
    struct match before = file->listed.match;
    identify(files, &file->listed);
    struct match after = file->listed.match;
    if (file->taken && after.kind == MATCH_OTHER_BUILD)
        return refuse_other_build(files, &file->listed, error);
    bool was_missed = match_takes_samples(after) && !match_takes_samples(before) && file->listed.samples;
    if (was_missed || (file->taken && after.binary != before.binary))
        return fail(error,
                    "the build id of %s comes after its samples, which its name had given to another file; "
                    "read the trace from an uncompressed file, or name the file with `generate --mapped-as`",
                    file->listed.path);
    return true;
}

static bool check_fit(const struct trace_files *files, const struct trace_file *file, bool is_alone,
                      struct error *error)
{
    if (file->listed.match.kind == MATCH_CERTAIN || !match_takes_samples(file->listed.match) ||
        file->misfitting < LEAST_MISFITS || file->misfitting <= file->fitting / FITS_PER_MISFIT)
        return true;
    if (!is_alone && file->taken <= file->misfitting / MISFITS_PER_STRAY_FIT)
        return true;
    return fail(error,
                "recorded from another build: %" PRIu64 " of %" PRIu64
                " samples checked in %s have branches that %s does not "
                "have; give the binary that ran",
                file->misfitting, saturating_add(file->misfitting, file->fitting), file->listed.path,
                program_facts(wanted_program(files->wanted, file->listed.match.binary))->path);
}

static bool check_architecture(const struct program_facts *facts, const char *recorded_on, struct error *error)
{
    bool is_x86 = facts->machine == EM_X86_64;
    return strcmp(recorded_on, is_x86 ? "aarch64" : "x86_64") != 0 ||
           fail(error, "recorded on %s, but %s is built for %s; give the binary that ran", recorded_on, facts->path,
                is_x86 ? "x86_64" : "aarch64");
}

bool trace_files_conclude(struct trace_files *files, bool skip_other_builds, struct trace_summary *summary,
                          struct error *error)
{
    const struct mapped_file *other_build = NULL;
    bool must_match = !skip_other_builds && wanted_count(files->wanted) == 1;
    if (must_match &&
        !check_architecture(program_facts(wanted_program(files->wanted, 0)), summary->architecture, error))
        return false;
    bool has_match = false;
    for (size_t i = 0; i < files->files.count; i++) {
        struct trace_file *file = files->files.entries[i].value;
        if (!confirm_match(files, file, error) ||
            !check_fit(files, file, must_match && file->taken == summary->delivered, error))
            return false;
        if (file->is_assumed && file->taken)
            warnings_add(&summary->warnings, "%s: no mmap event for %s; it was taken to be at its own addresses",
                         summary->name, file->listed.path);
        if (file->listed.match.kind == MATCH_AMBIGUOUS && file->listed.samples)
            warnings_add(&summary->warnings,
                         "%s: %s has no build id, and several binaries have its name; its samples are left out",
                         summary->name, file->listed.path);
        if (file->is_assumed)
            continue;
        vector_push(&summary->files, file->listed);
        has_match |= match_takes_samples(file->listed.match);
        if (file->listed.match.kind == MATCH_OTHER_BUILD && !other_build)
            other_build = &file->listed;
    }
    return !must_match || has_match || !other_build || refuse_other_build(files, other_build, error);
}

void trace_files_free(struct trace_files *files)
{
    map_free(&files->files);
    map_free(&files->build_ids);
}

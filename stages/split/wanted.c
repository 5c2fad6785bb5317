#include "stages/split/wanted.h"

#include "base/arena.h"
#include "base/map.h"
#include "formats/perf/trace.h"

// Names, paths and build ids are known by their hashes.
typedef MAP(uint64_t, struct match) match_table;

struct wanted {
    struct program **programs;
    size_t count;
    bool ignore_build_id;
    match_table by_id, by_path, by_name;
};

// perf cuts a long id short, and older versions pad a short one with zeros.
static uint64_t hash_build_id(struct bytes id)
{
    size_t size = MIN(id.size, PERF_BUILD_ID_SIZE);
    while (size && !id.data[size - 1])
        size--;
    return trace_path_hash((const char *)id.data, size);
}

static size_t length_without_suffix(const char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path);
    bool is_deleted = length > strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
    return is_deleted ? length - strlen(suffix) : length;
}

static uint64_t hash_path(const char *path)
{
    return trace_path_hash(path, length_without_suffix(path));
}

// The kernel knows the module `snd-hda.ko.xz` as `[snd_hda]`.
static uint64_t hash_name(const char *path)
{
    if (trace_path_kernel_symbol(path))
        return hash_path(KERNEL_MAPPING_NAME);
    const char *name = basename(path);
    const char *extension = strstr(name, ".ko");
    if (!extension || (extension[strlen(".ko")] && extension[strlen(".ko")] != '.'))
        return hash_path(name);
    char *module = text_format("[%.*s]", (int)(extension - name), name);
    for (char *dash = module; (dash = strchr(dash, '-'));)
        *dash = '_';
    uint64_t hash = hash_path(module);
    free(module);
    return hash;
}

static void offer(match_table *table, uint64_t hash, struct match match)
{
    struct match *known = map_value(table, &hash);
    if (match.kind != MATCH_CERTAIN && known->kind != MATCH_NONE && known->binary != match.binary)
        known->kind = MATCH_AMBIGUOUS;
    else if (match.kind > known->kind)
        *known = match;
}

static struct match look_up(const match_table *table, uint64_t hash)
{
    uint32_t index = map_find(table, &hash);
    return index == MAP_ABSENT ? (struct match){MATCH_NONE, NO_BINARY} : table->entries[index].value;
}

static void add_path(struct wanted *wanted, const char *path, uint32_t binary)
{
    offer(&wanted->by_path, hash_path(path), (struct match){MATCH_PATH, binary});
    offer(&wanted->by_name, hash_name(path), (struct match){MATCH_NAME, binary});
}

static void add_program(struct wanted *wanted, uint32_t binary)
{
    const struct program_facts *facts = program_facts(wanted->programs[binary]);
    if (facts->build_id.size)
        offer(&wanted->by_id, hash_build_id(facts->build_id), (struct match){MATCH_CERTAIN, binary});
    add_path(wanted, facts->path, binary);
    char *resolved = realpath(facts->path, NULL);
    if (resolved)
        add_path(wanted, resolved, binary);
    free(resolved);
    if (!facts->is_kernel_module && facts->code_segment_count &&
        trace_address_is_kernel(facts->code_segments[0].address))
        offer(&wanted->by_name, hash_name(KERNEL_MAPPING_NAME), (struct match){MATCH_PATH, binary});
}

struct wanted *wanted_create(struct program *const *programs, size_t count, const struct wanted_options *options)
{
    struct wanted *wanted = allocate_zeroed(struct wanted, 1);
    wanted->programs = allocate(struct program *, count + 1);
    wanted->count = count;
    wanted->ignore_build_id = options->ignore_build_id;
    for (uint32_t i = 0; i < count; i++) {
        wanted->programs[i] = programs[i];
        add_program(wanted, i);
    }
    for (size_t i = 0; count && i < options->mapped_as_count; i++) {
        const char *name = options->mapped_as[i];
        bool is_path = strchr(name, '/') != NULL;
        offer(is_path ? &wanted->by_path : &wanted->by_name, is_path ? hash_path(name) : hash_name(name),
              (struct match){MATCH_PATH, 0});
    }
    if (count && options->kernel)
        offer(&wanted->by_name, hash_name(KERNEL_MAPPING_NAME), (struct match){MATCH_PATH, 0});
    return wanted;
}

void wanted_destroy(struct wanted *wanted)
{
    map_free(&wanted->by_id);
    map_free(&wanted->by_path);
    map_free(&wanted->by_name);
    free((void *)wanted->programs);
    free(wanted);
}

size_t wanted_count(const struct wanted *wanted)
{
    return wanted->count;
}

struct program *wanted_program(const struct wanted *wanted, uint32_t binary)
{
    return wanted->programs[binary];
}

struct match wanted_match(const struct wanted *wanted, const char *path, struct bytes build_id)
{
    struct match match = {MATCH_NONE, NO_BINARY};
    if (build_id.size)
        match = look_up(&wanted->by_id, hash_build_id(build_id));
    if (match.kind != MATCH_NONE)
        return match;
    match = look_up(&wanted->by_path, hash_path(path));
    if (match.kind == MATCH_NONE)
        match = look_up(&wanted->by_name, hash_name(path));
    if (match.kind == MATCH_NONE)
        return match;
    if (wanted->ignore_build_id && match.kind != MATCH_AMBIGUOUS)
        match.kind = MATCH_CERTAIN;
    else if (build_id.size && program_facts(wanted->programs[match.binary])->build_id.size)
        match.kind = MATCH_OTHER_BUILD;
    return match;
}

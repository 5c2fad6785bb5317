#include "stages/heap/raw_locations.h"

#include "stages/program/functions.h"
#include "stages/program/identity.h"

typedef MAP(uint64_t, bool) address_set;

enum { WORK_AT_ONCE = 256 };

// The first segment is the main program's.
static bool fail_to_match(const struct raw_dump *dump, const struct program *program, struct error *error)
{
    const struct program_facts *facts = program ? program_facts(program) : NULL;
    char *wanted = build_id_text(dump->segments.count ? dump->segments.items->build_id : (struct bytes){0});
    char *given = build_id_text(facts ? facts->build_id : (struct bytes){0});
    if (!*wanted)
        error_set(error, "the program that wrote the dump has no build id; link it with -Wl,--build-id");
    else if (!facts)
        error_set(error, "a raw dump needs --profiled-binary: the program that wrote it, whose build id is %s", wanted);
    else
        error_set(error, "the dump is of a program with the build id %s, but %s has %s", wanted, facts->path,
                  *given ? given : "none");
    free(wanted);
    free(given);
    return false;
}

// One segment that spans all of the program's. False if it has none.
static bool find_code(const struct raw_dump *dump, struct bytes build_id, struct raw_segment *code)
{
    for (size_t i = 0; build_id.size && i < dump->segments.count; i++) {
        const struct raw_segment *segment = &dump->segments.items[i];
        if (!bytes_equal(segment->build_id, build_id))
            continue;
        if (!code->build_id.size)
            *code = *segment;
        else if (segment->load_bias == code->load_bias)
            code->end = MAX(code->end, segment->end);
    }
    return code->build_id.size;
}

// Whether all addresses got a number. Unless it `may_add`, it only reads the set.
static inline bool number_addresses(struct bytes stack, address_set *addresses, bool may_add, uint32_t *path)
{
    bool is_whole = true;
    for (struct cursor rest = cursor_over(stack); rest.left; path++) {
        uint64_t address = cursor_u64(&rest);
        *path = may_add ? map_insert(addresses, &address) : map_find(addresses, &address);
        is_whole &= *path != MAP_ABSENT;
    }
    return is_whole;
}

// In rounds that double: the threads do the stacks whose addresses are all known, which soon is nearly all.
static void find_paths(struct located_dump *located, const struct raw_dump *dump, address_set *addresses, int threads)
{
    const struct raw_allocation *allocations = dump->allocations.items;
    size_t count = dump->allocations.count;
    size_t *starts = located->starts = allocate_zeroed(size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + (allocations[i].addresses.size / sizeof(uint64_t));
    uint32_t *paths = located->paths = allocate(uint32_t, starts[count]);
    bool *is_done = allocate_zeroed(bool, count);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        end = MIN((2 * begin) + WORK_AT_ONCE, count);
        if (begin && threads > 1) {
#pragma omp parallel for schedule(dynamic, WORK_AT_ONCE) num_threads(threads)
            for (size_t i = begin; i < end; i++)
                is_done[i] = number_addresses(allocations[i].addresses, addresses, false, &paths[starts[i]]);
        }
        for (size_t i = begin; i < end; i++)
            if (!is_done[i])
                number_addresses(allocations[i].addresses, addresses, true, &paths[starts[i]]);
    }
    free(is_done);
}

static bool is_in_runtime(struct program *program, uint64_t address)
{
    static const char *const units[] = {"memprof_malloc_linux.cpp", "memprof_interceptors.cpp",
                                        "memprof_new_delete.cpp"};
    const char *unit = source_unit_at(program, address);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (strcmp(basename(unit), units[i]) == 0)
            return true;
    return false;
}

static struct source_position *find_positions(const address_set *addresses, const struct raw_segment *code,
                                              struct program *program, int threads)
{
    size_t count = addresses->count;
    struct source_position *positions = allocate_zeroed(struct source_position, count);
#pragma omp parallel for schedule(dynamic, WORK_AT_ONCE) num_threads(threads) if (count > WORK_AT_ONCE)
    for (size_t i = 0; i < count; i++) {
        uint64_t address = addresses->entries[i].key;
        if (address >= code->start && address < code->end && !is_in_runtime(program, address - code->load_bias))
            positions[i] = source_position_at(program, address - code->load_bias);
    }
    return positions;
}

static void add_location(struct located_dump *located, struct source_position position, struct heap_profile *profile)
{
    struct location location = {.first_frame = (uint32_t)located->frames.count};
    for (const struct inline_frame *at = position.frame; at; at = at->caller) {
        struct heap_frame frame = {at->name->guid, position.line, position.column, at->caller != NULL};
        vector_push(&located->frames,
                    (struct located_frame){heap_frame(profile, frame), heap_function(profile, frame.function)});
        position.line = at->call_line;
        position.column = at->call_column;
        location.frame_count++;
    }
    vector_push(&located->locations, location);
}

bool raw_dump_locate(struct located_dump *located, const struct raw_dump *dump, struct heap_profile *profile,
                     struct program *program, int threads, struct error *error)
{
    struct raw_segment code = {0};
    if (!program || !find_code(dump, program_facts(program)->build_id, &code))
        return fail_to_match(dump, program, error);
    address_set addresses = {0};
    find_paths(located, dump, &addresses, threads);
    struct source_position *positions = find_positions(&addresses, &code, program, threads);
    for (size_t i = 0; i < addresses.count; i++)
        add_location(located, positions[i], profile);
    free(positions);
    map_free(&addresses);
    return program_check(program, error);
}

void located_dump_free(struct located_dump *located)
{
    vector_free(&located->locations);
    vector_free(&located->frames);
    free(located->starts);
    free(located->paths);
}

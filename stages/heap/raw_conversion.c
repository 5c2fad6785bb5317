// A dump has millions of addresses but only thousands of different ones: each is looked up in the binary once.
#include "stages/heap/raw_conversion.h"

#include "stages/program/functions.h"
#include "stages/program/identity.h"

// What an address stands for.
struct location {
    struct source_position position;
    uint32_t first_frame, frame_count; // In the conversion's `frames`, from the leaf.
    bool is_calling;                   // Whether a stack has it after its first address.
};

struct conversion {
    struct heap_profile *profile;
    struct program *program;
    const struct raw_dump *dump;
    struct raw_segment code;                  // Spans all of the program's.
    MAP(uint64_t, struct location) locations; // By address in the process.
    uint32_t *located;                        // The location of each address of each allocation.
    VECTOR(uint32_t) frames;
    VECTOR(uint32_t) functions; // For each of `frames`.
};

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

static bool find_code(struct conversion *conversion)
{
    struct bytes id = conversion->program ? program_facts(conversion->program)->build_id : (struct bytes){0};
    struct raw_segment *code = &conversion->code;
    for (size_t i = 0; id.size && i < conversion->dump->segments.count; i++) {
        const struct raw_segment *segment = &conversion->dump->segments.items[i];
        if (!bytes_equal(segment->build_id, id))
            continue;
        if (!code->build_id.size)
            *code = *segment;
        else if (segment->load_bias == code->load_bias)
            code->end = MAX(code->end, segment->end);
    }
    return code->build_id.size;
}

static void find_locations(struct conversion *conversion)
{
    const struct raw_dump *dump = conversion->dump;
    size_t total = 0;
    for (size_t i = 0; i < dump->allocations.count; i++)
        total += dump->allocations.items[i].addresses.size / sizeof(uint64_t);
    uint32_t *next = conversion->located = allocate(uint32_t, total);
    for (size_t i = 0; i < dump->allocations.count; i++) {
        for (struct cursor addresses = cursor_over(dump->allocations.items[i].addresses); addresses.left;) {
            uint64_t address = cursor_u64(&addresses);
            *next++ = map_insert(&conversion->locations, &address);
        }
    }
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

static void look_up_locations(struct conversion *conversion, int threads)
{
    enum { ADDRESSES_AT_ONCE = 256 };
    size_t count = conversion->locations.count;
#pragma omp parallel for schedule(dynamic, ADDRESSES_AT_ONCE) num_threads(threads) if (count > ADDRESSES_AT_ONCE)
    for (size_t i = 0; i < count; i++) {
        uint64_t address = conversion->locations.entries[i].key;
        if (address < conversion->code.start || address >= conversion->code.end)
            continue;
        address -= conversion->code.load_bias;
        if (!is_in_runtime(conversion->program, address))
            conversion->locations.entries[i].value.position = source_position_at(conversion->program, address);
    }
}

static void expand_location(struct conversion *conversion, struct location *location)
{
    location->first_frame = (uint32_t)conversion->frames.count;
    uint32_t line = location->position.line;
    uint32_t column = location->position.column;
    for (const struct inline_frame *at = location->position.frame; at; at = at->caller) {
        struct heap_frame frame = {at->name->guid, line, column, at->caller != NULL};
        vector_push(&conversion->frames, heap_frame(conversion->profile, frame));
        vector_push(&conversion->functions, heap_function(conversion->profile, frame.function));
        line = at->call_line;
        column = at->call_column;
        location->frame_count++;
    }
}

static uint32_t push_location(struct conversion *conversion, const struct location *location, uint32_t callers)
{
    for (uint32_t i = location->frame_count; i-- > 0;)
        callers = heap_stack(conversion->profile, conversion->frames.items[location->first_frame + i], callers);
    return callers;
}

// A function that was inlined into itself still has the site only once.
static bool is_first_of_function(const uint32_t *functions, uint32_t position)
{
    for (uint32_t i = position; i-- > 0;)
        if (functions[i] == functions[position])
            return false;
    return true;
}

// The allocation belongs to each function that is inlined at its first address, and to the one that holds them.
static void add_allocation(struct conversion *conversion, const struct raw_allocation *allocation,
                           const uint32_t *located, size_t depth)
{
    uint32_t stack = EMPTY_STACK;
    struct location *leaf = NULL;
    while (depth) {
        struct location *location = &conversion->locations.entries[located[--depth]].value;
        if (!location->frame_count)
            continue;
        if (leaf)
            leaf->is_calling = true;
        leaf = location;
        stack = push_location(conversion, location, stack);
    }
    if (!leaf)
        return;
    const uint32_t *functions = &conversion->functions.items[leaf->first_frame];
    for (uint32_t i = 0; i < leaf->frame_count; i++)
        if (is_first_of_function(functions, i))
            vector_push(&conversion->profile->allocations,
                        (struct allocation_site){functions[i], stack, raw_block(allocation)});
}

// Each function at an address gets a call site with all the frames there, but an allocation itself is no call site.
static void add_calls(struct conversion *conversion, const struct location *location)
{
    uint32_t first = location->is_calling ? 0 : 1;
    if (first >= location->frame_count)
        return;
    uint32_t stack = push_location(conversion, location, EMPTY_STACK);
    for (uint32_t i = first; i < location->frame_count; i++) {
        uint32_t function = conversion->functions.items[location->first_frame + i];
        vector_push(&conversion->profile->calls, (struct call_site){.function = function, .stack = stack});
    }
}

static void add_sites(struct conversion *conversion)
{
    for (size_t i = 0; i < conversion->locations.count; i++)
        expand_location(conversion, &conversion->locations.entries[i].value);
    const uint32_t *located = conversion->located;
    for (size_t i = 0; i < conversion->dump->allocations.count; i++) {
        const struct raw_allocation *allocation = &conversion->dump->allocations.items[i];
        size_t depth = allocation->addresses.size / sizeof(uint64_t);
        add_allocation(conversion, allocation, located, depth);
        located += depth;
    }
    for (size_t i = 0; i < conversion->locations.count; i++)
        add_calls(conversion, &conversion->locations.entries[i].value);
}

bool raw_dump_convert(struct heap_profile *profile, const struct raw_dump *dump, struct program *program, int threads,
                      struct error *error)
{
    struct conversion conversion = {.profile = profile, .program = program, .dump = dump};
    if (!find_code(&conversion))
        return fail_to_match(dump, program, error);
    find_locations(&conversion);
    look_up_locations(&conversion, threads);
    bool converts = program_check(program, error);
    if (converts)
        add_sites(&conversion);
    map_free(&conversion.locations);
    free(conversion.located);
    vector_free(&conversion.frames);
    vector_free(&conversion.functions);
    return converts;
}

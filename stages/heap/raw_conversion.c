// A dump lists its stacks in no useful order, and walking each down the profile's trie would miss the cache at every
// step. So all go down together from their outermost frames, as a group that splits where they differ.
#include "stages/heap/raw_conversion.h"

#include "stages/heap/raw_locations.h"

#define NO_LOCATION UINT32_MAX

enum { LOOK_AHEAD = 8 };

struct walker {
    const uint32_t *path;
    uint32_t left; // The locations of the path that it has not passed.
    uint32_t allocation;
};

// How far a walker has come.
struct arrival {
    uint32_t stack;
    uint32_t leaf; // The last location that has frames.
};

// Walkers that have come the same way, and then stepped to the same location.
struct group {
    size_t begin, end;
    struct arrival from;
    uint32_t location;
};

struct conversion {
    struct heap_profile *profile;
    struct located_dump located;
    struct walker *walkers, *spare;
    uint32_t *spare_locations;
    VECTOR(struct group) groups;
    size_t *places;           // For each location, while a group is split; else zero.
    bool *is_calling;         // For each location: whether a stack goes on from it.
    struct arrival *arrivals; // For each allocation.
};

static uint32_t push_location(struct conversion *conversion, uint32_t id, uint32_t callers)
{
    struct location location = conversion->located.locations.items[id];
    for (uint32_t i = location.frame_count; i-- > 0;)
        callers =
            heap_stack(conversion->profile, conversion->located.frames.items[location.first_frame + i].frame, callers);
    return callers;
}

static struct arrival step(struct conversion *conversion, struct arrival from, uint32_t location)
{
    if (!conversion->located.locations.items[location].frame_count)
        return from;
    if (from.leaf != NO_LOCATION)
        conversion->is_calling[from.leaf] = true;
    return (struct arrival){push_location(conversion, location, from.stack), location};
}

// Moves each walker on by one location, and adds a group for each location that any of them reaches.
static void split_group(struct conversion *conversion, size_t begin, size_t end, struct arrival at)
{
    size_t first_group = conversion->groups.count;
    size_t moving = 0;
    for (size_t i = begin; i < end; i++) {
        struct walker walker = conversion->walkers[i];
        if (i + LOOK_AHEAD < end)
            __builtin_prefetch(conversion->walkers[i + LOOK_AHEAD].path + conversion->walkers[i + LOOK_AHEAD].left);
        if (!walker.left) {
            conversion->arrivals[walker.allocation] = at;
            continue;
        }
        uint32_t location = walker.path[--walker.left];
        if (!conversion->places[location]++)
            vector_push(&conversion->groups, (struct group){.location = location, .from = at});
        conversion->spare[moving] = walker;
        conversion->spare_locations[moving++] = location;
    }
    for (size_t i = first_group; i < conversion->groups.count; i++) {
        struct group *group = &conversion->groups.items[i];
        group->begin = begin;
        group->end = begin += conversion->places[group->location];
        conversion->places[group->location] = group->begin;
    }
    for (size_t i = 0; i < moving; i++)
        conversion->walkers[conversion->places[conversion->spare_locations[i]]++] = conversion->spare[i];
    for (size_t i = first_group; i < conversion->groups.count; i++)
        conversion->places[conversion->groups.items[i].location] = 0;
}

static void walk_stacks(struct conversion *conversion, size_t count)
{
    const size_t *starts = conversion->located.starts;
    for (size_t i = 0; i < count; i++)
        conversion->walkers[i] =
            (struct walker){&conversion->located.paths[starts[i]], (uint32_t)(starts[i + 1] - starts[i]), (uint32_t)i};
    split_group(conversion, 0, count, (struct arrival){EMPTY_STACK, NO_LOCATION});
    while (conversion->groups.count) {
        struct group group = conversion->groups.items[--conversion->groups.count];
        struct arrival at = step(conversion, group.from, group.location);
        if (group.end - group.begin > 1) {
            split_group(conversion, group.begin, group.end, at);
            continue;
        }
        struct walker walker = conversion->walkers[group.begin];
        while (walker.left)
            at = step(conversion, at, walker.path[--walker.left]);
        conversion->arrivals[walker.allocation] = at;
    }
}

// A function that was inlined into itself still has the site only once.
static bool is_first_of_function(const struct located_frame *frames, uint32_t position)
{
    for (uint32_t i = position; i-- > 0;)
        if (frames[i].function == frames[position].function)
            return false;
    return true;
}

// The allocation belongs to each function that is inlined at its first address, and to the one that holds them.
static void add_allocation(struct conversion *conversion, const struct raw_allocation *allocation, struct arrival at)
{
    struct location leaf = conversion->located.locations.items[at.leaf];
    const struct located_frame *frames = &conversion->located.frames.items[leaf.first_frame];
    for (uint32_t i = 0; i < leaf.frame_count; i++) {
        if (!is_first_of_function(frames, i))
            continue;
        struct allocation_site *site = vector_extend(&conversion->profile->allocations, 1);
        site->function = frames[i].function;
        site->stack = at.stack;
        raw_block_read(allocation, &site->block);
    }
}

// Each function at an address gets a call site with all the frames there, but an allocation itself is no call site.
static void add_calls(struct conversion *conversion, uint32_t id)
{
    struct location location = conversion->located.locations.items[id];
    uint32_t first = conversion->is_calling[id] ? 0 : 1;
    if (first >= location.frame_count)
        return;
    uint32_t stack = push_location(conversion, id, EMPTY_STACK);
    for (uint32_t i = first; i < location.frame_count; i++) {
        uint32_t function = conversion->located.frames.items[location.first_frame + i].function;
        vector_push(&conversion->profile->calls, (struct call_site){.function = function, .stack = stack});
    }
}

static void add_sites(struct conversion *conversion, const struct raw_dump *dump)
{
    size_t count = dump->allocations.count;
    size_t location_count = conversion->located.locations.count;
    struct arena scratch = {0};
    conversion->walkers = arena_array(&scratch, struct walker, count);
    conversion->spare = arena_array(&scratch, struct walker, count);
    conversion->spare_locations = arena_array(&scratch, uint32_t, count);
    conversion->arrivals = arena_array(&scratch, struct arrival, count);
    conversion->places = arena_zeroed(&scratch, size_t, location_count);
    conversion->is_calling = arena_zeroed(&scratch, bool, location_count);
    walk_stacks(conversion, count);
    vector_reserve(&conversion->profile->allocations, count);
    conversion->profile->raw_coverage.stacks += count;
    for (size_t i = 0; i < count; i++) {
        if (conversion->arrivals[i].leaf == NO_LOCATION)
            conversion->profile->raw_coverage.left_out++;
        else
            add_allocation(conversion, &dump->allocations.items[i], conversion->arrivals[i]);
    }
    for (uint32_t location = 0; location < location_count; location++)
        add_calls(conversion, location);
    vector_free(&conversion->groups);
    arena_free(&scratch);
}

bool raw_dump_convert(struct heap_profile *profile, const struct raw_dump *dump, struct program *program, int threads,
                      struct error *error)
{
    struct conversion conversion = {.profile = profile};
    bool is_located = raw_dump_locate(&conversion.located, dump, profile, program, threads, error);
    if (is_located)
        add_sites(&conversion, dump);
    located_dump_free(&conversion.located);
    return is_located;
}

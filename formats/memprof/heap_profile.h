// A MemProf profile in memory. Call stacks are nodes of one trie that grows from the outermost frame, so that equal
// stacks have one id and share their memory. All zeros is an empty profile.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/names.h"
#include "base/vector.h"
#include "formats/memprof/block.h"

#define EMPTY_STACK UINT32_MAX
#define EMPTY_PROFILE_MESSAGE "the profile is empty"

struct heap_frame {
    uint64_t function; // A GUID.
    uint32_t line_offset, column;
    uint64_t is_inline; // This wide because a key must have no padding.
};

struct stack_link {
    uint32_t leaf;    // A frame.
    uint32_t callers; // A stack, with a lower id.
};

struct stack_node {
    struct stack_link link;
    uint32_t depth;
};

struct allocation_site {
    uint32_t function, stack;
    struct heap_block block;
};

struct call_site {
    uint32_t function, stack;
    LIST(uint64_t) callees; // GUIDs.
};

struct data_location {
    const struct name *file;
    uint32_t line;
};

// A piece of static data.
struct data_subject {
    const struct name *symbol; // Null for a string literal, which is known by its hash.
    uint64_t hash;
};

struct data_record {
    uint64_t access_count;
    LIST(struct data_location) locations;
};

struct placed_record {
    const struct name *file;
    uint32_t line, record;
};

struct data_accesses {
    MAP(struct data_subject, struct data_record) records;
    MAP(struct placed_record, bool) known_locations;
    MAP(const struct name *, bool) cold_symbols;
    MAP(uint64_t, bool) cold_hashes;
};

enum heat { HEAT_COLD, HEAT_WARM, HEAT_HOT, HEAT_COUNT };

struct heap_summary {
    uint64_t contexts, cold_contexts, hot_contexts;
    uint64_t largest_total_size[HEAT_COUNT];
};

// How many call stacks the raw dumps had from which a profile was read.
struct raw_coverage {
    size_t stacks, left_out;
};

struct heap_profile {
    // An id is a position in one of these three.
    MAP(uint64_t, bool) functions; // By GUID.
    MAP(struct heap_frame, bool) frames;
    VECTOR(struct stack_node) stacks;
    // Finds the stacks that do not stand right behind their callers, as all do in the part that only one site has.
    MAP(struct stack_link, uint32_t) branches;

    VECTOR(struct allocation_site) allocations;
    VECTOR(struct call_site) calls;
    struct data_accesses data;
    uint32_t schema;  // The fields that a file must keep to lose nothing.
    bool is_finished; // A merge made it, so converting it must change no site and no order.
    bool has_stored_summary;
    struct heap_summary stored_summary;
    struct raw_coverage raw_coverage;
    struct arena arena;
};

void heap_profile_free(struct heap_profile *profile);

// Each returns the id, adding the thing if it is new.
uint32_t heap_function(struct heap_profile *profile, uint64_t guid);
uint32_t heap_frame(struct heap_profile *profile, struct heap_frame frame);
uint32_t heap_stack_of(struct heap_profile *profile, const uint32_t *frames_from_leaf, size_t count);

static inline uint32_t stack_depth(const struct heap_profile *profile, uint32_t stack)
{
    return stack == EMPTY_STACK ? 0 : profile->stacks.items[stack].depth;
}

static inline struct stack_link stack_link(const struct heap_profile *profile, uint32_t stack)
{
    return profile->stacks.items[stack].link;
}

static inline uint32_t heap_stack(struct heap_profile *profile, uint32_t leaf, uint32_t callers)
{
    struct stack_link link = {leaf, callers};
    uint32_t behind = callers + 1; // Zero for the empty stack.
    size_t count = profile->stacks.count;
    if (behind < count) {
        struct stack_link neighbor = stack_link(profile, behind);
        if (neighbor.leaf == leaf && neighbor.callers == callers)
            return behind;
        uint32_t *branch = map_value(&profile->branches, &link);
        if (*branch)
            return *branch;
        *branch = (uint32_t)count;
    }
    if (count == EMPTY_STACK)
        memory_exhausted();
    struct stack_node node = {link, stack_depth(profile, callers) + 1};
    vector_push(&profile->stacks, node);
    return (uint32_t)count;
}

// Adds to the subject's record, and returns its position.
uint32_t heap_add_accesses(struct heap_profile *profile, struct data_subject subject, uint64_t count);
void heap_add_location(struct heap_profile *profile, uint32_t record, struct data_location location);

bool data_accesses_exist(const struct data_accesses *data);
bool heap_profile_is_empty(const struct heap_profile *profile);
struct heap_summary heap_profile_summary(const struct heap_profile *profile);

// The sites of each function, in the order in which they were added: those of function F are at the positions
// `sites[starts[F]]` up to `sites[starts[F + 1]]`.
struct site_groups {
    uint32_t *starts, *sites;
};

struct function_sites {
    struct site_groups allocations, calls;
};

struct function_sites function_sites_find(const struct heap_profile *profile);
void function_sites_free(struct function_sites *sites);

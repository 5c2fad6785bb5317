// A sample profile in memory: flat, nested or context-sensitive, by lines or by probes.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/names.h"
#include "base/numbers.h"
#include "base/vector.h"

// A line counted from the function's first, or a probe's index.
struct location {
    uint32_t line;
    uint32_t discriminator;
};

// A number that sorts as locations do.
static inline uint64_t location_order(struct location location)
{
    return (uint64_t)location.line << 32 | location.discriminator;
}

static inline int compare_places(struct location left, const struct name *left_name, struct location right,
                                 const struct name *right_name)
{
    int order = compare_numbers(location_order(left), location_order(right));
    return order ? order : name_compare(left_name, right_name);
}

struct line_count {
    struct location location;
    uint64_t count;
};

// A call target, or a vtable seen at a call.
struct named_count {
    struct location location;
    const struct name *name;
    uint64_t count;
};

struct callee {
    struct location location;
    const struct name *name; // The record's, repeated so that a search touches only the list.
    struct record *record;
};

// A typed block of the typified layout that this version cannot interpret.
struct opaque_block {
    uint64_t type;
    struct bytes payload;
};

// All sorted by location, then by name, without repeats.
typedef LIST(struct line_count) line_list;
typedef LIST(struct named_count) named_count_list;
typedef LIST(struct callee) callee_list;
// Sorted by type.
typedef LIST(struct opaque_block) opaque_block_list;

// What few records have.
struct record_extras {
    named_count_list vtables;
    opaque_block_list blocks;
};

enum record_attribute {
    ATTRIBUTE_WAS_INLINED = 1,
    ATTRIBUTE_SHOULD_BE_INLINED = 2,
    ATTRIBUTE_ALSO_IN_BASE = 4,
};

// The samples of one function, of one inlined instance of it, or of it in one calling context.
struct record {
    const struct name *name;
    uint64_t total, head;
    uint64_t checksum; // Of the control flow graph, with probes.
    uint32_t attributes;
    // In a context-sensitive profile: this context has no record, and is only the way to longer ones.
    bool is_placeholder;
    line_list lines;
    named_count_list targets; // Every target's location has a line.
    callee_list inlinees;     // Part of this record, and of its total.
    callee_list contexts;     // In a context-sensitive profile: the contexts that are one call longer.
    struct record_extras *extras;
};

struct profile_traits {
    bool has_contexts;
    bool has_probes;
    bool is_preinlined;
    bool has_flow_sensitive_discriminators;
    bool is_partial;
    // What readers found. They spare a walk through the records, and may stay set when the last such record goes.
    bool has_hashed_names, has_vtables, has_opaque_blocks, has_attributes;
    bool was_typified; // The opaque blocks came in the draft layout.
};

// No path through `inlinees` and `contexts` is longer than this, so code may recurse along them.
enum { PROFILE_MAX_DEPTH = 4096 };
#define PROFILE_TOO_DEEP "calls are nested more than 4096 deep"
// Compilers take no larger line offset or probe index.
enum { PROFILE_MAX_LINE = 0xffff };

typedef VECTOR(const struct name *) name_vector;

// Set `names` and zero the rest. Records live in `arena`: a thread that adds some uses an arena of its own, which
// the profile then adopts.
struct profile {
    struct name_pool *names; // Borrowed.
    struct profile_traits traits;
    // The top level, in no particular order; with contexts, the outermost frames.
    MAP(const struct name *, struct record *) functions;
    name_vector symbols; // The symbol list, in any order and with repeats allowed.
    struct arena arena;
};

void profile_free(struct profile *profile);
// Each stays where it first stood.
void profile_drop_repeated_symbols(struct profile *profile);
// Gives `traits` each trait that `more` has.
void profile_traits_add(struct profile_traits *traits, const struct profile_traits *more);

// Null if absent.
struct record *profile_find(const struct profile *profile, const struct name *name);
// Finds or adds a top-level record. With contexts, a new one is a placeholder.
struct record *profile_function(struct profile *profile, const struct name *name);
// Keeps the top-level records for which `keep` is true.
void profile_filter(struct profile *profile, bool (*keep)(struct record *record, void *context), void *context);

static inline struct record *record_create(struct arena *arena, const struct name *name)
{
    static const struct record empty; // Copied with vector moves, where a zeroing would be a slow `rep stos`.
    struct record *record = arena_array(arena, struct record, 1);
    *record = empty;
    record->name = name;
    return record;
}

static inline struct record *placeholder_create(struct arena *arena, const struct name *name)
{
    struct record *record = record_create(arena, name);
    record->is_placeholder = true;
    return record;
}

// Adds them, empty, if the record has none.
static inline struct record_extras *record_need_extras(struct arena *arena, struct record *record)
{
    if (!record->extras)
        record->extras = arena_zeroed(arena, struct record_extras, 1);
    return record->extras;
}

static inline void record_prefetch(const struct record *record)
{
    __builtin_prefetch(record);
    __builtin_prefetch(&record->lines);
    __builtin_prefetch(&record->extras);
}

// These find or add an entry, at zero. The pointer to a count is good until its list next changes.
uint64_t *record_line(struct arena *arena, struct record *record, struct location location);
uint64_t *record_target(struct arena *arena, struct record *record, struct location location, const struct name *name);
uint64_t *record_vtable(struct arena *arena, struct record *record, struct location location, const struct name *name);
struct record *record_inlinee(struct arena *arena, struct record *record, struct location location,
                              const struct name *name);
// A new one is a placeholder.
struct record *record_context(struct arena *arena, struct record *record, struct location location,
                              const struct name *name);

// These return null if the entry is absent.
struct line_count *record_find_line(const struct record *record, struct location location);
struct named_count *record_find_target(const struct record *record, struct location location, const struct name *name);
struct callee *callee_find(const callee_list *list, struct location location, const struct name *name);

// Finds or adds an entry; a new one has a null record for the caller to set.
struct callee *callee_entry(struct arena *arena, callee_list *list, struct location location, const struct name *name);

// How often the function was entered, judged by its first line or inlinee where `head` is not to be had.
uint64_t record_estimate_head(const struct record *record, bool trust_head);

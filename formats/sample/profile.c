#include "formats/sample/profile.h"

#include "base/sort.h"

void profile_free(struct profile *profile)
{
    map_free(&profile->functions);
    vector_free(&profile->symbols);
    arena_free(&profile->arena);
}

void profile_traits_add(struct profile_traits *traits, const struct profile_traits *more)
{
    traits->has_contexts |= more->has_contexts;
    traits->has_probes |= more->has_probes;
    traits->is_preinlined |= more->is_preinlined;
    traits->has_flow_sensitive_discriminators |= more->has_flow_sensitive_discriminators;
    traits->is_partial |= more->is_partial;
    traits->has_hashed_names |= more->has_hashed_names;
    traits->has_vtables |= more->has_vtables;
    traits->has_opaque_blocks |= more->has_opaque_blocks;
    traits->has_attributes |= more->has_attributes;
    traits->was_typified |= more->was_typified;
}

void profile_drop_repeated_symbols(struct profile *profile)
{
    bool *is_listed = allocate_zeroed(bool, profile->symbols.count ? name_pool_size(profile->names) : 0);
    size_t kept = 0;
    for (size_t i = 0; i < profile->symbols.count; i++) {
        const struct name *symbol = profile->symbols.items[i];
        if (!is_listed[symbol->id])
            profile->symbols.items[kept++] = symbol;
        is_listed[symbol->id] = true;
    }
    profile->symbols.count = kept;
    free(is_listed);
}

struct record *profile_find(const struct profile *profile, const struct name *name)
{
    uint32_t index = map_find(&profile->functions, &name);
    return index == MAP_ABSENT ? NULL : profile->functions.entries[index].value;
}

struct record *profile_function(struct profile *profile, const struct name *name)
{
    struct record **record = map_value(&profile->functions, &name);
    if (!*record) {
        *record = record_create(&profile->arena, name);
        (*record)->is_placeholder = profile->traits.has_contexts;
    }
    return *record;
}

void profile_filter(struct profile *profile, bool (*keep)(struct record *record, void *context), void *context)
{
    __typeof__(profile->functions) kept = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        if (keep(profile->functions.entries[i].value, context))
            *map_value(&kept, &profile->functions.entries[i].key) = profile->functions.entries[i].value;
    map_free(&profile->functions);
    profile->functions = kept;
}

static size_t line_position(const line_list *list, struct location location)
{
    // Most lists are built in order.
    if (!list->count || location_order(list->items[list->count - 1].location) < location_order(location))
        return list->count;
    PARTITION_POINT(at, list->count, location_order(list->items[at].location) < location_order(location));
    return at;
}

static struct line_count *line_at(const line_list *list, size_t at, struct location location)
{
    return at < list->count && location_order(list->items[at].location) == location_order(location) ? &list->items[at]
                                                                                                    : NULL;
}

struct line_count *record_find_line(const struct record *record, struct location location)
{
    return line_at(&record->lines, line_position(&record->lines, location), location);
}

uint64_t *record_line(struct arena *arena, struct record *record, struct location location)
{
    size_t at = line_position(&record->lines, location);
    if (!line_at(&record->lines, at, location))
        list_insert(arena, &record->lines, at, (struct line_count){location, 0});
    return &record->lines.items[at].count;
}

// Declares `at`, where an entry belongs in a list sorted by location and name, and `found`.
#define SEARCH_PLACE(list, place, place_name)                                                                   \
    PARTITION_POINT(at, (list)->count,                                                                          \
                    compare_places((list)->items[at].location, (list)->items[at].name, place, place_name) < 0); \
    bool found = at < (list)->count && (list)->items[at].name == (place_name) &&                                \
                 location_order((list)->items[at].location) == location_order(place)

static uint64_t *named_count_entry(struct arena *arena, named_count_list *list, struct location location,
                                   const struct name *name)
{
    SEARCH_PLACE(list, location, name);
    if (!found)
        list_insert(arena, list, at, (struct named_count){location, name, 0});
    return &list->items[at].count;
}

struct named_count *record_find_target(const struct record *record, struct location location, const struct name *name)
{
    SEARCH_PLACE(&record->targets, location, name);
    return found ? &record->targets.items[at] : NULL;
}

uint64_t *record_target(struct arena *arena, struct record *record, struct location location, const struct name *name)
{
    record_line(arena, record, location);
    return named_count_entry(arena, &record->targets, location, name);
}

uint64_t *record_vtable(struct arena *arena, struct record *record, struct location location, const struct name *name)
{
    return named_count_entry(arena, &record_need_extras(arena, record)->vtables, location, name);
}

struct callee *callee_find(const callee_list *list, struct location location, const struct name *name)
{
    SEARCH_PLACE(list, location, name);
    return found ? &list->items[at] : NULL;
}

struct callee *callee_entry(struct arena *arena, callee_list *list, struct location location, const struct name *name)
{
    SEARCH_PLACE(list, location, name);
    if (!found)
        list_insert(arena, list, at, (struct callee){location, name, NULL});
    return &list->items[at];
}

struct record *record_inlinee(struct arena *arena, struct record *record, struct location location,
                              const struct name *name)
{
    struct callee *callee = callee_entry(arena, &record->inlinees, location, name);
    if (!callee->record)
        callee->record = record_create(arena, name);
    return callee->record;
}

struct record *record_context(struct arena *arena, struct record *record, struct location location,
                              const struct name *name)
{
    struct callee *callee = callee_entry(arena, &record->contexts, location, name);
    if (!callee->record)
        callee->record = placeholder_create(arena, name);
    return callee->record;
}

uint64_t record_estimate_head(const struct record *record, bool trust_head)
{
    if (trust_head && record->head)
        return record->head;
    const callee_list *inlinees = &record->inlinees;
    uint64_t first_call = inlinees->count ? location_order(inlinees->items[0].location) : UINT64_MAX;
    uint64_t estimate = 0;
    if (record->lines.count && location_order(record->lines.items[0].location) < first_call) {
        estimate = record->lines.items[0].count;
    } else {
        // A promoted indirect call has several inlinees in one place.
        for (size_t i = 0; i < inlinees->count && location_order(inlinees->items[i].location) == first_call; i++)
            add_count(&estimate, record_estimate_head(inlinees->items[i].record, trust_head));
    }
    return estimate ? estimate : record->total > 0;
}

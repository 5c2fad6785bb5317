#include "formats/sample/record_sum.h"

#include <inttypes.h>

#include "base/sort.h"

void record_sum_add_findings(struct record_sum *sum, const struct record_sum *other)
{
    sum->saturated |= other->saturated;
    sum->checksums_differed |= other->checksums_differed;
    if (other->unaddable && (!sum->unaddable || other->unaddable->type < sum->unaddable->type))
        sum->unaddable = other->unaddable;
}

bool record_sum_fail_unaddable(const struct record_sum *sum, struct error *error)
{
    return fail(error, "blocks of unknown type %" PRIu64 " cannot be added to each other or weighted",
                sum->unaddable->type);
}

static inline int compare_lines(const struct line_count *left, const struct line_count *right)
{
    return compare_numbers(location_order(left->location), location_order(right->location));
}

static inline int compare_named(const struct named_count *left, const struct named_count *right)
{
    return compare_places(left->location, left->name, right->location, right->name);
}

static inline int compare_callees(const struct callee *left, const struct callee *right)
{
    return compare_places(left->location, left->name, right->location, right->name);
}

static inline int compare_blocks(const struct opaque_block *left, const struct opaque_block *right)
{
    return compare_numbers(left->type, right->type);
}

static inline void add_weighted(struct record_sum *sum, uint64_t *counter, uint64_t count)
{
    if (__builtin_mul_overflow(count, sum->weight, &count) || __builtin_add_overflow(*counter, count, counter)) {
        *counter = UINT64_MAX;
        sum->saturated = true;
    }
}

// Each of these adds one entry to another with its key. A new target starts as a copy of the source.

static inline void add_line(struct record_sum *sum, struct line_count *target, const struct line_count *source,
                            bool is_new)
{
    target->count = is_new ? 0 : target->count;
    add_weighted(sum, &target->count, source->count);
}

static inline void add_named(struct record_sum *sum, struct named_count *target, const struct named_count *source,
                             bool is_new)
{
    target->count = is_new ? 0 : target->count;
    add_weighted(sum, &target->count, source->count);
}

static inline void add_callee(struct record_sum *sum, struct callee *target, const struct callee *source, bool is_new)
{
    if (is_new && sum->absorb)
        return;
    if (is_new)
        target->record = placeholder_create(sum->arena, source->name);
    record_add(sum, target->record, source->record);
}

static void add_block(struct record_sum *sum, struct opaque_block *target, const struct opaque_block *source,
                      bool is_new)
{
    if (is_new && !sum->absorb)
        target->payload.data = arena_copy(sum->arena, source->payload.data, source->payload.size);
    if ((!is_new || sum->weight != 1) && (!sum->unaddable || target->type < sum->unaddable->type))
        sum->unaddable = arena_copy(sum->arena, target, sizeof *target);
}

// Defines a function that adds one sorted list to another. One pass adds the entries that both have, which are mostly
// all; a second, from the back, makes room for the others.
#define DEFINE_LIST_SUM(name, list_type, compare, add)                                                          \
    static void name(struct record_sum *sum, __typeof__(list_type) *target, const list_type *source)            \
    {                                                                                                           \
        uint32_t missing = 0;                                                                                   \
        for (size_t from = 0, to = 0; from < source->count; from++) {                                           \
            const __typeof__(*source->items) *entry = &source->items[from];                                     \
            int order = to < target->count ? compare(&target->items[to], entry) : 1;                            \
            if (order < 0) {                                                                                    \
                PARTITION_POINT(skipped, target->count - to, compare(&target->items[to + skipped], entry) < 0); \
                to += skipped;                                                                                  \
                order = to < target->count ? compare(&target->items[to], entry) : 1;                            \
            }                                                                                                   \
            if (order == 0)                                                                                     \
                add(sum, &target->items[to++], entry, false);                                                   \
            else                                                                                                \
                missing++;                                                                                      \
        }                                                                                                       \
        if (target->count + missing > target->capacity) {                                                       \
            target->capacity = MAX(target->count + missing, target->count * 2);                                 \
            void *larger = arena_take(sum->arena, target->capacity * sizeof *target->items);                    \
            target->items =                                                                                     \
                target->count ? memcpy(larger, target->items, target->count * sizeof *target->items) : larger;  \
        }                                                                                                       \
        size_t unmoved = target->count;                                                                         \
        target->count += missing;                                                                               \
        for (size_t from = source->count; missing; from--) {                                                    \
            const __typeof__(*source->items) *entry = &source->items[from - 1];                                 \
            int order = -1;                                                                                     \
            for (; unmoved && (order = compare(&target->items[unmoved - 1], entry)) > 0; unmoved--)             \
                target->items[unmoved - 1 + missing] = target->items[unmoved - 1];                              \
            if (order == 0)                                                                                     \
                continue;                                                                                       \
            target->items[unmoved + --missing] = *entry;                                                        \
            add(sum, &target->items[unmoved + missing], entry, true);                                           \
        }                                                                                                       \
    }

DEFINE_LIST_SUM(add_lines, line_list, compare_lines, add_line)
DEFINE_LIST_SUM(add_named_counts, named_count_list, compare_named, add_named)
DEFINE_LIST_SUM(add_callees, callee_list, compare_callees, add_callee)
DEFINE_LIST_SUM(add_blocks, opaque_block_list, compare_blocks, add_block)

void record_add_body(struct record_sum *sum, struct record *target, const struct record *source)
{
    add_lines(sum, &target->lines, &source->lines);
    if (source->targets.count)
        add_named_counts(sum, &target->targets, &source->targets);
    if (!source->extras)
        return;
    struct record_extras *extras = record_need_extras(sum->arena, target);
    add_named_counts(sum, &extras->vtables, &source->extras->vtables);
    add_blocks(sum, &extras->blocks, &source->extras->blocks);
}

void record_add_own(struct record_sum *sum, struct record *target, const struct record *source)
{
    if (source->is_placeholder)
        return;
    if (target->is_placeholder && sum->absorb) {
        callee_list contexts = target->contexts;
        *target = *source;
        target->contexts = contexts;
        return;
    }
    if (!sum->absorb && target->checksum && target->checksum != source->checksum) {
        sum->checksums_differed = true;
        return;
    }
    if (source->checksum)
        target->checksum = source->checksum;
    if (target->is_placeholder || (sum->absorb && source->attributes))
        target->attributes = source->attributes;
    target->is_placeholder = false;
    for (size_t i = 0; i < MIN(source->inlinees.count, target->inlinees.count); i++)
        record_prefetch(target->inlinees.items[i].record);
    add_weighted(sum, &target->total, source->total);
    add_weighted(sum, &target->head, source->head);
    record_add_body(sum, target, source);
    if (source->inlinees.count)
        add_callees(sum, &target->inlinees, &source->inlinees);
}

void record_add(struct record_sum *sum, struct record *target, const struct record *source)
{
    record_add_own(sum, target, source);
    if (source->contexts.count)
        add_callees(sum, &target->contexts, &source->contexts);
}

void profile_add_record(struct record_sum *sum, struct profile *target, struct record *source)
{
    struct record **record = map_value(&target->functions, &source->name);
    if (!*record && sum->absorb) {
        *record = source;
        return;
    }
    if (!*record)
        *record = placeholder_create(sum->arena, source->name);
    record_add(sum, *record, source);
}

// Defines `name##_sort`, and a function that sorts a list and absorbs its repeats.
#define DEFINE_NORMALIZE(name, list_type, item_type, compare, add)                                      \
    static inline bool name##_precedes(const item_type *left, const item_type *right)                   \
    {                                                                                                   \
        return compare(left, right) < 0;                                                                \
    }                                                                                                   \
    DEFINE_SORT(name##_sort, item_type, name##_precedes)                                                \
    static inline void name(struct record_sum *sum, __typeof__(list_type) *list)                        \
    {                                                                                                   \
        size_t rising = 1;                                                                              \
        while (rising < list->count && name##_precedes(&list->items[rising - 1], &list->items[rising])) \
            rising++;                                                                                   \
        if (rising >= list->count)                                                                      \
            return;                                                                                     \
        name##_sort(list->items, list->count);                                                          \
        uint32_t kept = 1;                                                                              \
        for (size_t i = 1; i < list->count; i++)                                                        \
            if (compare(&list->items[kept - 1], &list->items[i]) == 0)                                  \
                add(sum, &list->items[kept - 1], &list->items[i], false);                               \
            else                                                                                        \
                list->items[kept++] = list->items[i];                                                   \
        list->count = kept;                                                                             \
    }

DEFINE_NORMALIZE(normalize_lines, line_list, struct line_count, compare_lines, add_line)
DEFINE_NORMALIZE(normalize_named, named_count_list, struct named_count, compare_named, add_named)
DEFINE_NORMALIZE(normalize_callees, callee_list, struct callee, compare_callees, add_callee)
DEFINE_NORMALIZE(normalize_blocks, opaque_block_list, struct opaque_block, compare_blocks, add_block)

void record_normalize(struct record_sum *sum, struct record *record)
{
    normalize_lines(sum, &record->lines);
    normalize_named(sum, &record->targets);
    normalize_callees(sum, &record->inlinees);
    if (record->extras) {
        normalize_named(sum, &record->extras->vtables);
        normalize_blocks(sum, &record->extras->blocks);
    }
}

void callees_sort(struct callee *callees, size_t count)
{
    normalize_callees_sort(callees, count);
}

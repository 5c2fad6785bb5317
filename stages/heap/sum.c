#include "stages/heap/sum.h"

// The ids in one profile for those of another.
struct translation {
    uint32_t *functions, *stacks;
};

static uint32_t translate_stack(const struct translation *ids, uint32_t stack)
{
    return stack == EMPTY_STACK ? EMPTY_STACK : ids->stacks[stack];
}

static struct translation translate(struct heap_profile *into, const struct heap_profile *from)
{
    struct translation ids = {allocate(uint32_t, from->functions.count), allocate(uint32_t, from->stacks.count)};
    uint32_t *frames = allocate(uint32_t, from->frames.count);
    for (size_t i = 0; i < from->functions.count; i++)
        ids.functions[i] = heap_function(into, from->functions.entries[i].key);
    for (size_t i = 0; i < from->frames.count; i++)
        frames[i] = heap_frame(into, from->frames.entries[i].key);
    for (uint32_t i = 0; i < from->stacks.count; i++) {
        struct stack_link link = stack_link(from, i);
        ids.stacks[i] = heap_stack(into, frames[link.leaf], translate_stack(&ids, link.callers));
    }
    free(frames);
    return ids;
}

static void add_data_accesses(struct heap_profile *into, const struct data_accesses *data)
{
    for (size_t i = 0; i < data->records.count; i++) {
        const struct data_record *added = &data->records.entries[i].value;
        uint32_t record = heap_add_accesses(into, data->records.entries[i].key, added->access_count);
        for (size_t j = 0; j < added->locations.count; j++)
            heap_add_location(into, record, added->locations.items[j]);
    }
    for (size_t i = 0; i < data->cold_symbols.count; i++)
        map_insert(&into->data.cold_symbols, &data->cold_symbols.entries[i].key);
    for (size_t i = 0; i < data->cold_hashes.count; i++)
        map_insert(&into->data.cold_hashes, &data->cold_hashes.entries[i].key);
}

// Gives the sites of `from` the ids of `into`, which takes all else.
static void share_ids(struct heap_profile *into, struct heap_profile *from)
{
    struct translation ids = translate(into, from);
    for (size_t i = 0; i < from->allocations.count; i++) {
        struct allocation_site *site = &from->allocations.items[i];
        site->function = ids.functions[site->function];
        site->stack = translate_stack(&ids, site->stack);
    }
    for (size_t i = 0; i < from->calls.count; i++) {
        struct call_site *site = &from->calls.items[i];
        site->function = ids.functions[site->function];
        site->stack = translate_stack(&ids, site->stack);
    }
    add_data_accesses(into, &from->data);
    into->schema |= from->schema;
    free(ids.functions);
    free(ids.stacks);
}

void heap_profile_append(struct heap_profile *into, struct heap_profile *from)
{
    share_ids(into, from);
    vector_append(&into->allocations, from->allocations.items, from->allocations.count);
    vector_append(&into->calls, from->calls.items, from->calls.count);
    arena_adopt(&into->arena, &from->arena);
    heap_profile_free(from);
}

static void scale(struct heap_sum *sum, struct heap_profile *profile, uint64_t weight)
{
    for (size_t i = 0; i < profile->allocations.count; i++) {
        struct heap_block scaled = {0};
        sum->saturated |= block_add(&scaled, &profile->allocations.items[i].block, weight);
        profile->allocations.items[i].block = scaled;
    }
    for (size_t i = 0; i < profile->data.records.count; i++) {
        uint64_t *count = &profile->data.records.entries[i].value.access_count;
        *count = saturating_multiply(*count, weight);
    }
}

// In these two, `sites` may be the sum's own storage, which then is compacted in place.
static void add_allocations(struct heap_sum *sum, const struct allocation_site *sites, size_t count)
{
    struct heap_profile *total = &sum->profile;
    for (const struct allocation_site *site = sites; count; site++, count--) {
        struct site_key key = {site->function, site->stack};
        uint32_t known = map_insert(&sum->allocations, &key);
        if (known < total->allocations.count)
            sum->saturated |= block_add(&total->allocations.items[known].block, &site->block, 1);
        else if (known < total->allocations.capacity && site == &total->allocations.items[known])
            total->allocations.count++;
        else
            vector_push(&total->allocations, *site);
    }
}

static void add_calls(struct heap_sum *sum, const struct call_site *sites, size_t count)
{
    struct heap_profile *total = &sum->profile;
    for (size_t i = 0; i < count; i++) {
        struct call_site site = sites[i];
        struct site_key key = {site.function, site.stack};
        uint32_t known = map_insert(&sum->calls, &key);
        if (known == total->calls.count)
            vector_push(&total->calls, (struct call_site){.function = site.function, .stack = site.stack});
        for (size_t j = 0; j < site.callees.count; j++) {
            struct callee_key callee = {known, site.callees.items[j]};
            size_t callee_count = sum->callees.count;
            size_t end = total->calls.items[known].callees.count;
            if (map_insert(&sum->callees, &callee) == callee_count)
                list_insert(&total->arena, &total->calls.items[known].callees, end, callee.guid);
        }
    }
}

void heap_sum_add(struct heap_sum *sum, struct heap_profile *addend, uint64_t weight)
{
    if (weight != 1)
        scale(sum, addend, weight);
    struct heap_profile added = *addend;
    if (heap_profile_is_empty(&sum->profile)) {
        heap_profile_free(&sum->profile);
        sum->profile = added;
        sum->profile.allocations.count = sum->profile.calls.count = 0;
        sum->profile.has_stored_summary = sum->profile.is_finished = false;
        *addend = (struct heap_profile){0};
    } else {
        share_ids(&sum->profile, addend);
    }
    add_allocations(sum, added.allocations.items, added.allocations.count);
    add_calls(sum, added.calls.items, added.calls.count);
    heap_profile_free(addend);
}

void heap_sums_join(struct heap_sum *sums, size_t count, int threads)
{
    for (size_t distance = 1; distance < count; distance *= 2) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
        for (size_t later = distance; later < count; later += 2 * distance) {
            heap_sum_add(&sums[later - distance], &sums[later].profile, 1);
            sums[later - distance].saturated |= sums[later].saturated;
            heap_sum_free(&sums[later]);
        }
    }
}

void heap_sum_free(struct heap_sum *sum)
{
    heap_profile_free(&sum->profile);
    map_free(&sum->allocations);
    map_free(&sum->calls);
    map_free(&sum->callees);
}

#include "formats/memprof/heap_profile.h"

void heap_profile_free(struct heap_profile *profile)
{
    map_free(&profile->functions);
    map_free(&profile->frames);
    vector_free(&profile->stacks);
    map_free(&profile->branches);
    vector_free(&profile->allocations);
    vector_free(&profile->calls);
    map_free(&profile->data.records);
    map_free(&profile->data.known_locations);
    map_free(&profile->data.cold_symbols);
    map_free(&profile->data.cold_hashes);
    arena_free(&profile->arena);
    *profile = (struct heap_profile){0};
}

uint32_t heap_function(struct heap_profile *profile, uint64_t guid)
{
    return map_insert(&profile->functions, &guid);
}

uint32_t heap_frame(struct heap_profile *profile, struct heap_frame frame)
{
    return map_insert(&profile->frames, &frame);
}

uint32_t heap_stack_of(struct heap_profile *profile, const uint32_t *frames_from_leaf, size_t count)
{
    uint32_t stack = EMPTY_STACK;
    while (count)
        stack = heap_stack(profile, frames_from_leaf[--count], stack);
    return stack;
}

uint32_t heap_add_accesses(struct heap_profile *profile, struct data_subject subject, uint64_t count)
{
    uint32_t record = map_insert(&profile->data.records, &subject);
    add_count(&profile->data.records.entries[record].value.access_count, count);
    return record;
}

void heap_add_location(struct heap_profile *profile, uint32_t record, struct data_location location)
{
    struct placed_record placed = {location.file, location.line, record};
    size_t known = profile->data.known_locations.count;
    if (map_insert(&profile->data.known_locations, &placed) < known)
        return;
    struct data_record *owner = &profile->data.records.entries[record].value;
    size_t end = owner->locations.count;
    list_insert(&profile->arena, &owner->locations, end, location);
}

bool heap_profile_is_empty(const struct heap_profile *profile)
{
    return !profile->functions.count && !data_accesses_exist(&profile->data);
}

bool data_accesses_exist(const struct data_accesses *data)
{
    return data->records.count || data->cold_symbols.count || data->cold_hashes.count;
}

// LLVM's default thresholds, in its precision. By default it calls nothing hot.
static enum heat heat_of(const struct heap_block *block)
{
    const float accesses_per_byte_and_second = 0.05F;
    const float lifetime_in_milliseconds = 200000;
    float count = (float)block_get(block, BLOCK_ALLOC_COUNT);
    // Densities are stored in hundredths.
    float density = (float)block_get(block, BLOCK_TOTAL_LIFETIME_ACCESS_DENSITY) / count / 100;
    float lifetime = (float)block_get(block, BLOCK_TOTAL_LIFETIME) / count;
    return density < accesses_per_byte_and_second && lifetime >= lifetime_in_milliseconds ? HEAT_COLD : HEAT_WARM;
}

// Stacks that differ only in what was inlined are one context.
static uint64_t *hash_contexts(const struct heap_profile *profile)
{
    uint64_t *hashes = allocate(uint64_t, profile->stacks.count);
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_link link = stack_link(profile, stack);
        const struct heap_frame *frame = &profile->frames.entries[link.leaf].key;
        uint64_t callers = link.callers == EMPTY_STACK ? 0 : hashes[link.callers];
        hashes[stack] =
            mix_bits(mix_bits(callers + frame->function) + ((uint64_t)frame->line_offset << 32 | frame->column));
    }
    return hashes;
}

struct heap_summary heap_profile_summary(const struct heap_profile *profile)
{
    if (profile->has_stored_summary)
        return profile->stored_summary;
    uint64_t *hashes = hash_contexts(profile);
    // A context counts with the site that a file lists first.
    MAP(uint64_t, const struct allocation_site *) seen = {0};
    for (size_t i = 0; i < profile->allocations.count; i++) {
        const struct allocation_site *site = &profile->allocations.items[i];
        uint64_t context = site->stack == EMPTY_STACK ? 0 : hashes[site->stack];
        const struct allocation_site **first = map_value(&seen, &context);
        if (!*first || site->function < (*first)->function)
            *first = site;
    }
    struct heap_summary summary = {0};
    for (size_t i = 0; i < seen.count; i++) {
        const struct allocation_site *site = seen.entries[i].value;
        enum heat heat = heat_of(&site->block);
        summary.contexts++;
        summary.cold_contexts += heat == HEAT_COLD;
        summary.largest_total_size[heat] =
            MAX(summary.largest_total_size[heat], block_get(&site->block, BLOCK_TOTAL_SIZE));
    }
    map_free(&seen);
    free(hashes);
    return summary;
}

// Both kinds of site begin with their function.
static struct site_groups group_sites(const void *sites, size_t count, size_t size, size_t function_count)
{
    struct site_groups groups = {allocate_zeroed(uint32_t, function_count + 1), allocate(uint32_t, count)};
    for (size_t i = 0; i < count; i++)
        groups.starts[*(const uint32_t *)((const char *)sites + i * size)]++;
    for (size_t function = 1; function <= function_count; function++)
        groups.starts[function] += groups.starts[function - 1];
    for (size_t i = count; i-- > 0;)
        groups.sites[--groups.starts[*(const uint32_t *)((const char *)sites + i * size)]] = (uint32_t)i;
    return groups;
}

struct function_sites function_sites_find(const struct heap_profile *profile)
{
    size_t functions = profile->functions.count;
    return (struct function_sites){
        group_sites(profile->allocations.items, profile->allocations.count, sizeof(struct allocation_site), functions),
        group_sites(profile->calls.items, profile->calls.count, sizeof(struct call_site), functions),
    };
}

void function_sites_free(struct function_sites *sites)
{
    free(sites->allocations.starts);
    free(sites->allocations.sites);
    free(sites->calls.starts);
    free(sites->calls.sites);
}

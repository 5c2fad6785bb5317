#include "stages/refine/flattening.h"

#include "formats/sample/record_sum.h"
#include "stages/refine/contexts.h"

static void flatten_contexts(struct profile *flat, const struct record *record)
{
    if (!record->is_placeholder)
        add_without_contexts(&flat->arena, profile_function(flat, record->name), record);
    for (size_t i = 0; i < record->contexts.count; i++)
        flatten_contexts(flat, record->contexts.items[i].record);
}

static struct record *flat_function(struct profile *flat, const struct record *record)
{
    struct record *function = profile_find(flat, record->name);
    if (!function) {
        function = profile_function(flat, record->name);
        function->checksum = record->checksum;
        function->attributes = record->attributes;
    }
    return function;
}

// An inlinee becomes a call again, made as often as the inlinee was entered.
static void flatten_inlinees(struct profile *flat, const struct record *record)
{
    struct record *function = flat_function(flat, record);
    record_add_body(&(struct record_sum){.arena = &flat->arena, .weight = 1}, function, record);
    uint64_t total = record->total;
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct callee *inlinee = &record->inlinees.items[i];
        uint64_t calls = record_estimate_head(inlinee->record, false);
        add_count(record_line(&flat->arena, function, inlinee->location), calls);
        add_count(record_target(&flat->arena, function, inlinee->location, inlinee->name), calls);
        total = saturating_add(total - MIN(total, inlinee->record->total), calls);
        flatten_inlinees(flat, inlinee->record);
    }
    add_count(&function->total, total);
    function->head = record_estimate_head(function, false);
}

struct profile profile_flattened(const struct profile *profile)
{
    struct profile flat = {.names = profile->names, .traits = profile->traits};
    flat.traits.has_contexts = false;
    // A function's own record, and not one of its inlined copies, gives the checksum and attributes.
    for (size_t i = 0; !profile->traits.has_contexts && i < profile->functions.count; i++)
        flat_function(&flat, profile->functions.entries[i].value);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct record *function = profile->functions.entries[i].value;
        (profile->traits.has_contexts ? flatten_contexts : flatten_inlinees)(&flat, function);
    }
    return flat;
}

void profile_flatten(struct profile *profile)
{
    struct profile flat = profile_flattened(profile);
    vector_append(&flat.symbols, profile->symbols.items, profile->symbols.count);
    profile_free(profile);
    *profile = flat;
}

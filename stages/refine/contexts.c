#include "stages/refine/contexts.h"

#include "formats/sample/record_sum.h"

void add_without_contexts(struct arena *arena, struct record *target, const struct record *source)
{
    struct record_sum sum = {.arena = arena, .weight = 1};
    uint32_t attributes = target->attributes;
    record_add_own(&sum, target, source);
    target->attributes = attributes;
}

void make_placeholder(struct record *record)
{
    *record = (struct record){.name = record->name, .is_placeholder = true, .contexts = record->contexts};
}

static bool prune_below(struct record *record, void *unused)
{
    uint32_t kept = 0;
    for (size_t i = 0; i < record->contexts.count; i++)
        if (prune_below(record->contexts.items[i].record, unused))
            record->contexts.items[kept++] = record->contexts.items[i];
    record->contexts.count = kept;
    return kept || !record->is_placeholder;
}

void prune_placeholders(struct profile *profile)
{
    profile_filter(profile, prune_below, NULL);
}

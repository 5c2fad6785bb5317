#include "formats/sample/context_builder.h"

#include "formats/sample/record_sum.h"

struct record *context_builder_enter(struct context_builder *builder, struct record *caller, struct location call_site,
                                     const struct name *name)
{
    struct context_key key = {caller, call_site, name};
    struct record **record =
        caller ? map_value(&builder->contexts, &key) : map_value(&builder->profile->functions, &name);
    if (!*record) {
        *record = placeholder_create(&builder->profile->arena, name);
        if (caller) // The list is made at the end, and until then its capacity counts its entries.
            caller->contexts.capacity++;
    }
    return *record;
}

void context_builder_finish(struct context_builder *builder)
{
    for (size_t i = 0; i < builder->contexts.count; i++) {
        const struct context_key *key = &builder->contexts.entries[i].key;
        callee_list *list = &key->caller->contexts;
        if (!list->items)
            list->items = arena_array(&builder->profile->arena, struct callee, list->capacity);
        list->items[list->count++] = (struct callee){key->call_site, key->name, builder->contexts.entries[i].value};
        if (list->count == list->capacity)
            callees_sort(list->items, list->count);
    }
    map_free(&builder->contexts);
}

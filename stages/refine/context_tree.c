#include "stages/refine/context_tree.h"

#include <omp.h>

#include "base/sort.h"
#include "formats/sample/record_sum.h"

// Smaller levels are not worth waking the threads for.
enum { PARALLEL_LEVEL = 512 };

// The contexts of one depth, in the order of a breadth-first walk.
struct level {
    struct context *contexts;
    size_t count;
};

struct name_pair {
    uint32_t caller, callee;
};

struct call_weights {
    _Alignas(64) MAP(struct name_pair, uint64_t) by_names;
};

struct tree_builder {
    struct context_tree *tree;
    int threads;
    VECTOR(struct level) levels;
    struct call_weights *weights; // One for each thread.
};

static bool link_precedes(const struct context_link *left, const struct context_link *right)
{
    return left->order < right->order;
}

DEFINE_SORT(sort_links, struct context_link, link_precedes)

static bool function_precedes(const struct tree_function *left, const struct tree_function *right)
{
    return name_compare(left->name, right->name) < 0;
}

DEFINE_SORT(sort_functions, struct tree_function, function_precedes)

uint64_t call_weight(const struct record *caller, struct location call_site, const struct record *callee)
{
    const struct named_count *target = record_find_target(caller, call_site, callee->name);
    uint64_t entries = record_estimate_head(callee, true);
    return target ? MAX(target->count, entries) : entries;
}

// Until its own turn to be expanded, a context holds even a placeholder's record, and the number of its callees.
static struct context new_context(const struct context *caller, const struct callee *callee)
{
    return (struct context){
        .path = {caller ? &caller->path : NULL, callee->name, callee->location},
        .record = callee->record,
        .callees = {.count = callee->record->contexts.count},
        .name_id = callee->name->id,
    };
}

// Fills `contexts` and `links` from the callees, in the order of siblings.
static void place_callees(const struct context *caller, const struct callee *callees, size_t count,
                          struct context *contexts, struct context_link *links)
{
    // While the links are sorted, each points to the place that its callee has in the list.
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&callees[i].record->contexts);
        links[i] = (struct context_link){sibling_order(callees[i].location, callees[i].name), &contexts[i]};
    }
    sort_links(links, count);
    for (size_t i = 0; i < count; i++) {
        contexts[i] = new_context(caller, &callees[links[i].context - contexts]);
        links[i].context = &contexts[i];
    }
}

static void expand(struct context *caller, struct context *contexts, struct call_weights *weights)
{
    struct record *record = caller->record;
    place_callees(caller, record->contexts.items, record->contexts.count, contexts, caller->callees.items);
    for (size_t i = 0; i < record->contexts.count; i++) {
        struct name_pair names = {caller->name_id, contexts[i].name_id};
        uint64_t *weight = map_value(&weights->by_names, &names);
        if (!record->is_placeholder && !contexts[i].record->is_placeholder)
            add_count(weight, call_weight(record, contexts[i].path.call_site, contexts[i].record));
    }
    record->contexts.count = 0;
    caller->record = record->is_placeholder ? NULL : record;
}

static struct level top_level(struct context_tree *tree)
{
    size_t count = tree->profile->functions.count;
    struct callee *functions = allocate(struct callee, count);
    for (size_t i = 0; i < count; i++)
        functions[i] = (struct callee){.name = tree->profile->functions.entries[i].key,
                                       .record = tree->profile->functions.entries[i].value};
    struct level level = {arena_array(&tree->arena, struct context, count), count};
    place_callees(NULL, functions, count, level.contexts, arena_array(&tree->arena, struct context_link, count));
    free(functions);
    return level;
}

static struct level level_below(struct tree_builder *builder, struct level callers)
{
    struct level level = {0};
    for (size_t i = 0; i < callers.count; i++)
        level.count += callers.contexts[i].callees.count;
    level.contexts = arena_array(&builder->tree->arena, struct context, level.count);
    struct context_link *links = arena_array(&builder->tree->arena, struct context_link, level.count);
    for (size_t i = 0, first = 0; i < callers.count; first += callers.contexts[i++].callees.count) {
        callers.contexts[i].callees.items = links + first;
        callers.contexts[i].callees.capacity = callers.contexts[i].callees.count;
    }
#pragma omp parallel for schedule(dynamic, 128) num_threads(builder->threads) if (callers.count > PARALLEL_LEVEL)
    for (size_t i = 0; i < callers.count; i++)
        expand(&callers.contexts[i], level.contexts + (callers.contexts[i].callees.items - links),
               &builder->weights[omp_get_thread_num()]);
    return level;
}

// Returns the number of each name's function, by the name's id.
static uint32_t *list_functions(struct tree_builder *builder)
{
    struct context_tree *tree = builder->tree;
    uint32_t *numbers = allocate_zeroed(uint32_t, name_pool_size(tree->profile->names));
    for (size_t depth = 0; depth < builder->levels.count; depth++) {
        struct level level = builder->levels.items[depth];
        for (struct context *context = level.contexts; context < level.contexts + level.count; context++)
            if (!numbers[context->name_id]++)
                vector_push(&tree->functions, (struct tree_function){.name = context->path.name});
    }
    sort_functions(tree->functions.items, tree->functions.count);
    for (uint32_t i = 0; i < tree->functions.count; i++) {
        struct tree_function *function = &tree->functions.items[i];
        function->contexts = arena_array(&tree->arena, struct context *, numbers[function->name->id]);
        numbers[function->name->id] = i;
    }
    for (size_t depth = 0; depth < builder->levels.count; depth++) {
        struct level level = builder->levels.items[depth];
        for (struct context *context = level.contexts; context < level.contexts + level.count; context++) {
            struct tree_function *function = &tree->functions.items[numbers[context->name_id]];
            if (depth == 0)
                function->base = context;
            else if (context->record)
                function->contexts[function->context_count++] = context;
        }
    }
    return numbers;
}

struct context_tree context_tree_open(struct profile *profile, int threads)
{
    struct context_tree tree = {.profile = profile};
    struct call_weights weights[threads];
    memset(weights, 0, sizeof weights);
    struct tree_builder builder = {.tree = &tree, .threads = threads, .weights = weights};
    for (struct level level = top_level(&tree); level.count; level = level_below(&builder, level))
        vector_push(&builder.levels, level);
    uint32_t *numbers = list_functions(&builder);
    for (struct call_weights *own = weights; own < weights + threads; own++) {
        for (size_t i = 0; i < own->by_names.count; i++) {
            struct name_pair names = own->by_names.entries[i].key;
            vector_push(&tree.calls, (struct call_edge){numbers[names.caller], numbers[names.callee],
                                                        own->by_names.entries[i].value});
        }
        map_free(&own->by_names);
    }
    free(numbers);
    vector_free(&builder.levels);
    return tree;
}

static size_t link_position(const struct context *caller, uint64_t order)
{
    PARTITION_POINT(position, caller->callees.count, caller->callees.items[position].order < order);
    return position;
}

static void merge_records(struct context_tree *tree, struct context *target, struct context *source)
{
    if (!source->record)
        return;
    if (!target->record) {
        target->record = source->record;
        source->heir = target;
        return;
    }
    struct record_sum sum = {.arena = &tree->profile->arena, .weight = 1};
    record_add(&sum, target->record, source->record);
    target->record->attributes |= source->record->attributes & ATTRIBUTE_SHOULD_BE_INLINED;
    source->is_merged = true;
}

// Each context is merged at most once and a move takes no walk, so all promotions together take linear time.
static void merge_contexts(struct context_tree *tree, struct context *target, struct context *source)
{
    merge_records(tree, target, source);
    for (size_t i = 0; i < source->callees.count; i++) {
        struct context_link link = source->callees.items[i];
        if (!link_holds(&link))
            continue;
        size_t position = link_position(target, link.order);
        bool has_place = position < target->callees.count && target->callees.items[position].order == link.order;
        if (has_place && link_holds(&target->callees.items[position])) {
            merge_contexts(tree, target->callees.items[position].context, link.context);
            // In a recursion the source lies below the target, so that merge may have given it more callees.
            while (source->callees.items[i].order != link.order)
                i++;
            continue;
        }
        link.context->path.caller = &target->path;
        if (has_place)
            target->callees.items[position] = link;
        else
            list_insert(&tree->arena, &target->callees, position, link);
    }
    source->callees.count = 0;
}

void context_tree_promote(struct context_tree *tree, struct tree_function *function)
{
    for (size_t i = 0; i < function->context_count; i++) {
        struct context *context = function->contexts[i];
        while (context->heir)
            context = context->heir;
        if (context->is_inlined || context->is_merged || context == function->base)
            continue;
        if (function->base)
            merge_contexts(tree, function->base, context);
        else
            function->base = context;
        context->path.caller = NULL;
    }
}

static void restore_inlined(struct arena *arena, const struct context *caller)
{
    callee_list *list = &caller->record->contexts;
    for (size_t i = 0; i < caller->callees.count; i++) {
        const struct context *callee = caller->callees.items[i].context;
        if (!callee->is_inlined)
            continue;
        size_t end = list->count;
        list_insert(arena, list, end, (struct callee){callee->path.call_site, callee->path.name, callee->record});
        restore_inlined(arena, callee);
    }
    callees_sort(list->items, list->count);
}

void context_tree_close(struct context_tree *tree, int threads)
{
    struct profile *profile = tree->profile;
    map_clear(&profile->functions);
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct tree_function *function = &tree->functions.items[i];
        if (function->base && function->base->record)
            *map_value(&profile->functions, &function->name) = function->base->record;
    }
#pragma omp parallel num_threads(threads)
    {
        struct arena arena = {0};
#pragma omp for schedule(dynamic, 16) nowait
        for (size_t i = 0; i < tree->functions.count; i++)
            if (tree->functions.items[i].base && tree->functions.items[i].base->record)
                restore_inlined(&arena, tree->functions.items[i].base);
#pragma omp critical(context_tree)
        arena_adopt(&profile->arena, &arena);
    }
    vector_free(&tree->functions);
    vector_free(&tree->calls);
    arena_free(&tree->arena);
}

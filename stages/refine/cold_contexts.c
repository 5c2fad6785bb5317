#include "stages/refine/cold_contexts.h"

#include "stages/refine/contexts.h"

struct cold_reducer {
    const struct cold_context_options *options;
    struct profile *profile;
    struct profile merged; // The sums of the cold contexts, under their last frames.
    VECTOR(struct callee) path;
};

// Finds or adds the context of the path's frames from `first` on.
static struct record *context_from(const struct cold_reducer *reducer, struct profile *profile, size_t first)
{
    const struct callee *path = reducer->path.items;
    struct record *record = profile_function(profile, path[first].name);
    for (size_t i = first + 1; i < reducer->path.count; i++)
        record = record_context(&profile->arena, record, path[i].location, path[i].name);
    return record;
}

static void take_if_cold(struct cold_reducer *reducer, struct record *record)
{
    const struct cold_context_options *options = reducer->options;
    size_t depth = reducer->path.count;
    if (record->total >= options->threshold || (options->trims_only_base && !options->merges && depth > 1))
        return;
    if (options->merges) {
        size_t first = depth - MIN(depth, MAX(options->depth, 1));
        add_without_contexts(&reducer->merged.arena, context_from(reducer, &reducer->merged, first), record);
    }
    make_placeholder(record);
}

static void put_back(struct cold_reducer *reducer, struct record *merged)
{
    struct record *record = context_from(reducer, reducer->profile, 0);
    if (!reducer->options->trims || merged->total >= reducer->options->threshold || !record->is_placeholder)
        add_without_contexts(&reducer->profile->arena, record, merged);
}

typedef void record_visitor(struct cold_reducer *reducer, struct record *record);

static void visit_below(struct cold_reducer *reducer, struct callee callee, record_visitor *visit)
{
    vector_push(&reducer->path, callee);
    if (!callee.record->is_placeholder)
        visit(reducer, callee.record);
    for (size_t i = 0; i < callee.record->contexts.count; i++)
        visit_below(reducer, callee.record->contexts.items[i], visit);
    reducer->path.count--;
}

static void visit_records(struct cold_reducer *reducer, const struct profile *profile, record_visitor *visit)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct record *record = profile->functions.entries[i].value;
        visit_below(reducer, (struct callee){.name = record->name, .record = record}, visit);
    }
}

void reduce_cold_contexts(struct profile *profile, const struct cold_context_options *options)
{
    if (!options->merges && !options->trims)
        return;
    struct cold_reducer reducer = {
        .options = options,
        .profile = profile,
        .merged = {.names = profile->names, .traits = profile->traits},
    };
    visit_records(&reducer, profile, take_if_cold);
    visit_records(&reducer, &reducer.merged, put_back);
    prune_placeholders(profile);
    profile_free(&reducer.merged);
    vector_free(&reducer.path);
}

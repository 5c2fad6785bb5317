#include "stages/symbolize/probe_outline.h"

#include <omp.h>

#include "base/buffer.h"

// The counts of a frame's lines, or of one branch. In the log, these follow it as ULEB128 numbers.
struct log_entry {
    uint32_t node;
    uint32_t caller;  // For a frame: the node that counts its entries as a call, or the root.
    uint32_t subject; // The frame, or the number of frames plus the branch.
};

// One call site of the walk, with the function that it led to last.
struct site_memo {
    const struct name *callee;
    uint32_t site;
};

struct probe_outliner {
    _Alignas(64) const struct probe_plan *plan;
    struct outline_builder *builder;
    VECTOR(struct site_memo) memos;
    // The context of the last node that was found, and the nodes on the way to it.
    VECTOR(uint64_t) sites;
    VECTOR(uint32_t) callers;
    struct buffer log;
    // The log's sums by records in place of nodes: each is the first of its `counts`.
    MAP(struct log_entry, size_t) sums;
    VECTOR(uint64_t) counts;
};

struct probe_store {
    struct sample_store base;
    struct probe_plan plan;
    int threads;
    struct probe_outliner *outliners[];
};

static uint32_t next_node(struct probe_outliner *outliner, const struct context_walk *walk, const struct name *name)
{
    struct outline_builder *builder = outliner->builder;
    if (!outliner->callers.count)
        return outline_child(builder, OUTLINE_ROOT, outline_site(builder, (struct outline_site){.callee = name}));
    uint64_t key = vector_last(&outliner->sites);
    while (outliner->memos.count <= key)
        vector_push(&outliner->memos, (struct site_memo){0});
    struct site_memo *memo = &outliner->memos.items[key];
    if (memo->callee != name) {
        struct call_site call = site_of(walk, key);
        *memo =
            (struct site_memo){name, outline_site(builder, (struct outline_site){call.caller, name, call.location})};
    }
    return outline_child(builder, vector_last(&outliner->callers), memo->site);
}

uint32_t outline_frame(struct probe_outliner *outliner, struct context_walk *walk, struct frames context,
                       const struct probe_frame *frame)
{
    context = within_depth_limit(walk, context);
    size_t common = common_frames(context, (struct frames){outliner->sites.items, outliner->sites.count});
    outliner->callers.count = outliner->sites.count = common;
    for (size_t i = common; i < context.count; i++) {
        uint32_t caller = next_node(outliner, walk, site_of(walk, context.keys[i]).caller);
        vector_push(&outliner->callers, caller);
        vector_push(&outliner->sites, context.keys[i]);
    }
    uint32_t node = next_node(outliner, walk, frame->name);
    struct outline_node *figures = outline_node(outliner->builder->outline, node);
    figures->has_record = true;
    figures->was_inlined |= frame->caller != NULL;
    return node;
}

static void add_line_figures(struct outline_node *figures, struct location location, uint64_t count)
{
    outline_add_entries(figures, line_witness(location), count);
    figures->has_record = figures->has_samples = true;
}

void outline_frame_lines(struct probe_outliner *outliner, uint32_t node, const struct probe_frame *frame,
                         const uint64_t *counts)
{
    const struct probe_plan *plan = outliner->plan;
    const struct outline *outline = outliner->builder->outline;
    struct log_entry entry = {node, OUTLINE_ROOT, frame->id};
    add_line_figures(outline_node(outline, node), plan->slots[frame->first_probe], counts[0]);
    uint64_t entries = frame_entries(plan, frame, counts);
    if (entries)
        outline_add_entries(outline_node(outline, node), WITNESS_HEAD, entries);
    if (entries && frame->caller && outliner->callers.count) {
        entry.caller = vector_last(&outliner->callers);
        add_line_figures(outline_node(outline, entry.caller), (struct location){frame->call_index, 0}, entries);
        add_count(&outline_node(outline, node)->calls, entries);
    }
    buffer_put(&outliner->log, &entry, sizeof entry);
    for (size_t i = 0; i < plan->frames[frame->id].line_count; i++)
        buffer_put_uleb(&outliner->log, counts[i]);
}

void outline_probed_call(struct probe_outliner *outliner, uint32_t node, uint32_t branch, uint64_t count)
{
    struct outline_builder *builder = outliner->builder;
    struct probed_call call = outliner->plan->calls[branch];
    struct location location = {call.probe->index, 0};
    add_line_figures(outline_node(builder->outline, node), location, count);
    // No context has a discriminator in its call site.
    if (call.callee && !call.probe->discriminator) {
        uint32_t site = outline_site(builder, (struct outline_site){call.probe->frame->name, call.callee, location});
        add_count(&outline_node(builder->outline, outline_child(builder, node, site))->calls, count);
    }
    struct log_entry entry = {node, OUTLINE_ROOT, (uint32_t)outliner->plan->table->frame_count + branch};
    buffer_put(&outliner->log, &entry, sizeof entry);
    buffer_put_uleb(&outliner->log, count);
}

// Without a placement, all contexts of a function are one.
static uint32_t place_of(const struct placement *placement, uint32_t node)
{
    if (node == OUTLINE_ROOT)
        return NOT_PLACED;
    return placement ? placement->by_node[node] : 0;
}

static void sum_log(struct probe_outliner *outliner, const struct placement *placement)
{
    const struct probe_plan *plan = outliner->plan;
    map_clear(&outliner->sums);
    outliner->counts.count = 0;
    for (struct cursor log = cursor_over(buffer_bytes(&outliner->log)); log.left;) {
        struct log_entry entry;
        entry.node = place_of(placement, cursor_u32(&log));
        entry.caller = place_of(placement, cursor_u32(&log));
        entry.subject = cursor_u32(&log);
        size_t count = entry.subject < plan->table->frame_count ? plan->frames[entry.subject].line_count : 1;
        size_t known = outliner->sums.count;
        size_t *first = map_value(&outliner->sums, &entry);
        if (outliner->sums.count > known) {
            *first = outliner->counts.count;
            memset(vector_extend(&outliner->counts, count), 0, count * sizeof(uint64_t));
        }
        for (uint64_t *sum = outliner->counts.items + *first; count; count--)
            add_count(sum++, cursor_uleb(&log));
    }
}

// One thread's share of the records is that of some of the functions.
struct record_filler {
    const struct probe_plan *plan;
    const struct placement *placement;
    const struct profile *profile;
    uint32_t thread, threads;
    struct arena arena;
};

// Null if there is none, or it is another thread's.
static struct record *own_record(const struct record_filler *filler, uint32_t place, const struct probe_frame *frame)
{
    if (place == NOT_PLACED || frame->name->id % filler->threads != filler->thread)
        return NULL;
    return filler->placement ? filler->placement->records.items[place] : profile_find(filler->profile, frame->name);
}

static void fill_records(struct record_filler *filler, struct log_entry entry, const uint64_t *counts)
{
    const struct probe_plan *plan = filler->plan;
    if (entry.subject >= plan->table->frame_count) {
        struct probed_call call = plan->calls[entry.subject - plan->table->frame_count];
        struct record *caller = own_record(filler, entry.node, call.probe->frame);
        if (caller)
            add_probed_call(&filler->arena, caller, call, *counts);
        return;
    }
    const struct probe_frame *frame = &plan->table->frames[entry.subject];
    struct record *record = own_record(filler, entry.node, frame);
    struct record *caller = own_record(filler, entry.caller, frame->caller);
    if (record)
        add_frame_lines(&filler->arena, record, plan, frame, counts);
    if (caller)
        add_inlined_call(&filler->arena, caller, frame, frame_entries(plan, frame, counts));
}

static void place_samples(struct sample_store *base, const struct placement *placement, struct profile *profile)
{
    struct probe_store *store = (struct probe_store *)base;
#pragma omp parallel num_threads(store->threads)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < store->threads; i++)
            sum_log(store->outliners[i], placement);
        struct record_filler filler = {&store->plan, placement, profile, (uint32_t)omp_get_thread_num(),
                                       .threads = (uint32_t)omp_get_num_threads()};
        for (int i = 0; i < store->threads; i++) {
            const struct probe_outliner *outliner = store->outliners[i];
            for (size_t j = 0; j < outliner->sums.count; j++)
                fill_records(&filler, outliner->sums.entries[j].key,
                             outliner->counts.items + outliner->sums.entries[j].value);
        }
#pragma omp critical(probe_outline)
        arena_adopt(&profile->arena, &filler.arena);
    }
}

void probe_store_sum_functions(struct probe_store *store, struct profile *profile)
{
    for (size_t i = 0; i < store->plan.table->frame_count; i++)
        profile_function(profile, store->plan.table->frames[i].name)->is_placeholder = false;
    place_samples(&store->base, NULL, profile);
}

static void destroy_store(struct sample_store *base)
{
    struct probe_store *store = (struct probe_store *)base;
    for (int i = 0; i < store->threads; i++) {
        struct probe_outliner *outliner = store->outliners[i];
        vector_free(&outliner->memos);
        vector_free(&outliner->sites);
        vector_free(&outliner->callers);
        buffer_free(&outliner->log);
        map_free(&outliner->sums);
        vector_free(&outliner->counts);
        free(outliner);
    }
    arena_free(&store->plan.arena);
    free(store);
}

struct probe_store *probe_store_create(struct probe_plan *plan, int threads, struct outline **outline)
{
    struct probe_store *store = memory_zeroed(1, sizeof *store + (size_t)threads * sizeof(struct probe_outliner *));
    *store = (struct probe_store){{place_samples, destroy_store}, *plan, threads};
    plan->arena = (struct arena){0};
    *outline = outline_create((size_t)threads);
    (*outline)->store = &store->base;
    for (int i = 0; i < threads; i++) {
        store->outliners[i] =
            memory_require(aligned_alloc(_Alignof(struct probe_outliner), sizeof(struct probe_outliner)));
        *store->outliners[i] = (struct probe_outliner){&store->plan, .builder = &(*outline)->builders[i]};
    }
    return store;
}

struct probe_outliner *probe_outliner_of(struct probe_store *store, int thread)
{
    return store->outliners[thread];
}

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
    _Alignas(CACHE_LINE) const struct probe_plan *plan;
    struct outline_builder *builder;
    VECTOR(struct site_memo) memos;
    uint32_t *subject_sites; // The builder's site of each subject's call, plus one; or zero.
    // The context of the last node that was found, and the nodes on the way to it.
    VECTOR(uint64_t) sites;
    VECTOR(uint32_t) callers;
    struct buffer log;
    // The log's sums by records in place of nodes: each is the first of its `counts`.
    MAP(struct log_entry, uint32_t) sums;
    VECTOR(uint64_t) counts;
};

struct probe_store {
    struct sample_store base;
    struct probe_plan plan;
    int threads;
    struct probe_outliner *outliners[];
};

static size_t subject_count(const struct probe_plan *plan)
{
    return plan->table->frame_count + plan->call_count;
}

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

uint32_t outline_context(struct probe_outliner *outliner, const struct context_walk *walk, struct frames context,
                         const struct name *name, uint32_t *caller)
{
    size_t common = common_frames(context, (struct frames){outliner->sites.items, outliner->sites.count});
    outliner->callers.count = outliner->sites.count = common;
    for (size_t i = common; i < context.count; i++) {
        uint32_t node = next_node(outliner, walk, site_of(walk, context.keys[i]).caller);
        vector_push(&outliner->callers, node);
        vector_push(&outliner->sites, context.keys[i]);
    }
    *caller = context.count ? vector_last(&outliner->callers) : OUTLINE_ROOT;
    return next_node(outliner, walk, name);
}

uint32_t outline_inlinee(struct probe_outliner *outliner, uint32_t caller, uint32_t frame)
{
    uint32_t *site = &outliner->subject_sites[frame];
    if (!*site) {
        const struct probe_frame *code = &outliner->plan->table->frames[frame];
        *site = 1 + outline_site(outliner->builder,
                                 (struct outline_site){code->caller->name, code->name, {code->call_index, 0}});
    }
    return outline_child(outliner->builder, caller, *site - 1);
}

static inline void add_line_figures(struct outline_node *figures, struct location location, uint64_t count)
{
    outline_add_entries(figures, line_witness(location), count);
    figures->has_record = figures->has_samples = true;
}

static inline void write_log(struct buffer *log, struct log_entry entry, const uint64_t *counts, size_t count)
{
    vector_reserve(log, sizeof entry + count * LEB_LONGEST);
    uint8_t *at = mempcpy(log->items + log->count, &entry, sizeof entry);
    for (size_t i = 0; i < count; i++)
        at = write_uleb(at, counts[i]);
    log->count = (size_t)(at - log->items);
}

void outline_frame_lines(struct probe_outliner *outliner, uint32_t node, uint32_t caller, uint32_t frame,
                         const uint64_t *counts)
{
    const struct frame_layout *layout = &outliner->plan->frames[frame];
    const struct outline *outline = outliner->builder->outline;
    struct outline_node *figures = outline_node(outline, node);
    struct log_entry entry = {node, layout->is_called ? caller : OUTLINE_ROOT, frame};
    uint64_t entries = frame_entries(layout, counts);
    add_line_figures(figures, layout->first_line, counts[0]);
    figures->was_inlined |= layout->is_inlined;
    if (entries)
        outline_add_entries(figures, WITNESS_HEAD, entries);
    if (entries && entry.caller != OUTLINE_ROOT) {
        add_line_figures(outline_node(outline, caller), (struct location){layout->call_index, 0}, entries);
        add_count(&figures->calls, entries);
    }
    write_log(&outliner->log, entry, counts, layout->line_count);
}

void outline_probed_call(struct probe_outliner *outliner, uint32_t node, uint32_t branch, uint64_t count)
{
    const struct probe_plan *plan = outliner->plan;
    struct outline_builder *builder = outliner->builder;
    struct probed_call call = plan->calls[branch];
    struct log_entry entry = {node, OUTLINE_ROOT, (uint32_t)plan->table->frame_count + branch};
    struct outline_node *figures = outline_node(builder->outline, node);
    add_line_figures(figures, (struct location){call.location.line, 0}, count);
    figures->was_inlined |= plan->frames[call.frame].is_inlined;
    // No context has a discriminator in its call site.
    if (call.callee && !call.location.discriminator) {
        uint32_t *site = &outliner->subject_sites[entry.subject];
        if (!*site)
            *site = 1 + outline_site(builder, (struct outline_site){plan->table->frames[call.frame].name, call.callee,
                                                                    call.location});
        add_count(&outline_node(builder->outline, outline_child(builder, node, *site - 1))->calls, count);
    }
    write_log(&outliner->log, entry, &count, 1);
}

static inline uint32_t place_of(const struct node_places *places, uint32_t node)
{
    return node == OUTLINE_ROOT ? NOT_PLACED : places->by_node[node];
}

// Where a subject's counts went last. Most go to their function's own record every time.
struct last_sum {
    uint32_t node, caller;
    uint32_t first, count;
};

static struct last_sum find_sum(struct probe_outliner *outliner, struct log_entry entry)
{
    const struct probe_plan *plan = outliner->plan;
    uint32_t count = entry.subject < plan->table->frame_count ? plan->frames[entry.subject].line_count : 1;
    size_t known = outliner->sums.count;
    uint32_t *first = map_value(&outliner->sums, &entry);
    if (outliner->sums.count > known) {
        if (outliner->counts.count > UINT32_MAX)
            memory_exhausted();
        *first = (uint32_t)outliner->counts.count;
        memset(vector_extend(&outliner->counts, count), 0, count * sizeof(uint64_t));
    }
    return (struct last_sum){entry.node, entry.caller, *first, count};
}

static void sum_log(struct probe_outliner *outliner, const struct node_places *places)
{
    struct last_sum *lasts = allocate_zeroed(struct last_sum, subject_count(outliner->plan));
    for (struct cursor log = cursor_over(buffer_bytes(&outliner->log)); log.left;) {
        struct log_entry entry;
        entry.node = place_of(places, cursor_u32(&log));
        entry.caller = place_of(places, cursor_u32(&log));
        entry.subject = cursor_u32(&log);
        struct last_sum *last = &lasts[entry.subject];
        if (last->node != entry.node || last->caller != entry.caller || !last->count)
            *last = find_sum(outliner, entry);
        uint64_t *sums = outliner->counts.items + last->first;
        for (size_t i = 0; i < last->count; i++)
            add_count(&sums[i], cursor_uleb(&log));
    }
    free(lasts);
    buffer_free(&outliner->log);
}

// Fills one thread's share of the records.
struct record_filler {
    const struct probe_plan *plan;
    const struct node_places *places;
    uint32_t thread, threads;
    struct arena arena;
};

// Null if there is none, or it is another thread's.
static struct record *own_record(const struct record_filler *filler, uint32_t place)
{
    return place != NOT_PLACED && place % filler->threads == filler->thread ? filler->places->records.items[place]
                                                                            : NULL;
}

static void fill_records(struct record_filler *filler, struct log_entry entry, const uint64_t *counts)
{
    const struct probe_plan *plan = filler->plan;
    struct record *record = own_record(filler, entry.node);
    struct record *caller = own_record(filler, entry.caller);
    if (record && entry.subject >= plan->table->frame_count)
        add_probed_call(&filler->arena, record, plan, entry.subject - (uint32_t)plan->table->frame_count, *counts);
    else if (record)
        add_frame_lines(&filler->arena, record, plan, entry.subject, counts);
    if (caller)
        add_inlined_call(&filler->arena, caller, plan, entry.subject, counts);
}

static void place_samples(struct sample_store *base, const struct node_places *places, struct profile *profile)
{
    struct probe_store *store = (struct probe_store *)base;
#pragma omp parallel num_threads(store->threads)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < store->threads; i++)
            sum_log(store->outliners[i], places);
        struct record_filler filler = {&store->plan, places, (uint32_t)omp_get_thread_num(),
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

static void destroy_store(struct sample_store *base)
{
    struct probe_store *store = (struct probe_store *)base;
    for (int i = 0; i < store->threads; i++) {
        struct probe_outliner *outliner = store->outliners[i];
        vector_free(&outliner->memos);
        free(outliner->subject_sites);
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
        store->outliners[i] = allocate_aligned(struct probe_outliner, 1);
        *store->outliners[i] = (struct probe_outliner){&store->plan, .builder = &(*outline)->builders[i],
                                                       .subject_sites = allocate_zeroed(uint32_t, subject_count(plan))};
    }
    return store;
}

struct probe_outliner *probe_outliner_of(struct probe_store *store, int thread)
{
    return store->outliners[thread];
}

// The sizes hang on a trie that runs from an inlined function out to its callers, so that a context finds the copy
// which shares the longest tail with it. The trie is cut into shards by the first function, and each has one builder.
#include "stages/refine/preinliner/code_sizes.h"

#include <omp.h>

#include "formats/binary/discriminator.h"
#include "stages/program/code.h"

enum { SHARD_BITS = 7, SHARD_COUNT = 1 << SHARD_BITS };

struct size_node {
    uint64_t first_order; // Of the first child.
    uint32_t size, first_child;
    bool has_size;
};

// Nodes are numbered from 1 by their entry in the map; 0 is the root. The key is a hash of the way from the root, so
// that each step of a search can begin before the step before it has its answer.
struct size_shard {
    _Alignas(CACHE_LINE) MAP(uint64_t, struct size_node) nodes;
    struct size_node root;
};

struct code_sizes {
    struct size_shard shards[SHARD_COUNT];
};

struct size_place {
    uint64_t key;
    uint32_t number;
};

// A function's own code or an inlined copy of it. One that was optimized away has left only its probes.
struct copy {
    const struct inline_frame *frame;
    const struct probe_frame *probes; // In place of the frame.
    uint32_t size;
};

// What one thread has found.
struct survey {
    VECTOR(struct copy) by_shard[SHARD_COUNT];
    MAP(const struct inline_frame *, uint32_t) sizes; // Within one function.
};

typedef MAP(const struct name *, size_t) probe_trees;

// In the order of siblings.
static size_t shard_of(const struct name *name)
{
    return name->guid >> (64 - SHARD_BITS);
}

static struct size_node *node_at(const struct size_shard *shard, uint32_t number)
{
    return (struct size_node *)(number ? &shard->nodes.entries[number - 1].value : &shard->root);
}

static inline uint64_t child_key(uint64_t parent_key, uint64_t order)
{
    return mix_bits(parent_key) + order;
}

static inline struct size_place child_of(struct size_shard *shard, struct size_place parent, struct location call_site,
                                         const struct name *name)
{
    uint64_t order = sibling_order(call_site, name);
    uint64_t key = child_key(parent.key, order);
    uint32_t child = map_insert(&shard->nodes, &key) + 1;
    struct size_node *node = node_at(shard, parent.number);
    if (!node->first_child || order < node->first_order) {
        node->first_child = child;
        node->first_order = order;
    }
    return (struct size_place){key, child};
}

static void add_copy(struct size_shard *shard, struct copy copy, bool by_probes)
{
    const struct name *name = copy.frame ? copy.frame->name : copy.probes->name;
    struct size_place place = child_of(shard, (struct size_place){0}, (struct location){0}, name);
    for (const struct inline_frame *frame = copy.frame; frame && frame->caller; frame = frame->caller) {
        struct location call_site = {frame->call_line & PROFILE_MAX_LINE, frame->call_discriminator};
        if (by_probes)
            call_site = (struct location){probe_discriminator_index(frame->call_discriminator), 0};
        place = child_of(shard, place, call_site, frame->caller->name);
    }
    for (const struct probe_frame *frame = copy.probes; frame && frame->caller; frame = frame->caller)
        place = child_of(shard, place, (struct location){frame->call_index, 0}, frame->caller->name);
    node_at(shard, place.number)->size += copy.size;
    node_at(shard, place.number)->has_size = true;
}

static void survey_code(struct survey *survey, struct program *program, const struct function *function)
{
    struct source_hint hint = {0};
    for (size_t i = 0; i < function->range_count; i++) {
        struct code_walk walk = code_walk_over(program, function->ranges[i]->start, function->ranges[i]->end - 1);
        uint64_t frame_end = 0;
        uint32_t *frame_size = NULL;
        for (const struct instruction *at; (at = code_walk_next(&walk));) {
            if (at->address >= frame_end) {
                const struct inline_frame *frame = inline_frame_near(program, at->address, &hint, &frame_end);
                frame_size = frame ? map_value(&survey->sizes, &frame) : NULL;
            }
            if (frame_size)
                *frame_size += at->size;
        }
    }
    for (size_t i = 0; i < survey->sizes.count; i++) {
        struct copy copy = {.frame = survey->sizes.entries[i].key, .size = survey->sizes.entries[i].value};
        vector_push(&survey->by_shard[shard_of(copy.frame->name)], copy);
    }
    map_clear(&survey->sizes);
}

static void survey_probes(struct survey *survey, const struct probe_table *table, size_t first_frame)
{
    for (size_t i = first_frame; i < table->frame_count && (i == first_frame || table->frames[i].caller); i++)
        if (table->frames[i].probe_count)
            vector_push(&survey->by_shard[shard_of(table->frames[i].name)], (struct copy){.probes = &table->frames[i]});
}

// The first frame of each function's last tree.
static probe_trees find_probe_trees(const struct probe_table *table)
{
    probe_trees trees = {0};
    for (size_t i = 0; table && i < table->frame_count; i++)
        if (!table->frames[i].caller)
            *map_value(&trees, &table->frames[i].name) = i;
    return trees;
}

struct code_sizes *code_sizes_measure(const struct profiled_code *code, int threads)
{
    struct code_sizes *sizes = allocate_aligned(struct code_sizes, 1);
    struct survey *surveys = allocate_zeroed(struct survey, (size_t)threads);
    probe_trees trees = find_probe_trees(code->probes);
#pragma omp parallel num_threads(threads)
    {
        struct survey *own = &surveys[omp_get_thread_num()];
#pragma omp for schedule(dynamic, 4)
        for (size_t i = 0; i < code->function_count; i++) {
            survey_code(own, code->program, code->functions[i]);
            uint32_t tree = map_find(&trees, &code->functions[i]->name);
            if (tree != MAP_ABSENT)
                survey_probes(own, code->probes, trees.entries[tree].value);
        }
        map_free(&own->sizes);
#pragma omp for schedule(dynamic)
        for (size_t shard = 0; shard < SHARD_COUNT; shard++) {
            sizes->shards[shard] = (struct size_shard){0};
            for (struct survey *survey = surveys; survey < surveys + threads; survey++) {
                for (size_t i = 0; i < survey->by_shard[shard].count; i++)
                    add_copy(&sizes->shards[shard], survey->by_shard[shard].items[i], code->probes != NULL);
                vector_free(&survey->by_shard[shard]);
            }
        }
    }
    map_free(&trees);
    free(surveys);
    return sizes;
}

void code_sizes_destroy(struct code_sizes *sizes)
{
    for (size_t i = 0; sizes && i < SHARD_COUNT; i++)
        map_free(&sizes->shards[i].nodes);
    free(sizes);
}

static const struct size_shard *first_filled_shard(const struct code_sizes *sizes)
{
    size_t first = 0;
    while (first + 1 < SHARD_COUNT && !sizes->shards[first].nodes.count)
        first++;
    return &sizes->shards[first];
}

uint32_t code_size_in(const struct code_sizes *sizes, const struct call_path *path)
{
    const struct size_shard *shard = &sizes->shards[shard_of(path->name)];
    const struct size_node *best = NULL;
    uint32_t number = 0;
    uint64_t key = 0;
    for (struct location call_site = {0}; path; call_site = path->call_site, path = path->caller) {
        key = child_key(key, sibling_order(call_site, path->name));
        uint32_t index = map_find(&shard->nodes, &key);
        if (index == MAP_ABSENT)
            break;
        number = index + 1;
        if (node_at(shard, number)->has_size)
            best = node_at(shard, number);
    }
    // A function that exists only inlined elsewhere takes the size of one of those copies. Like llvm-profgen, this
    // gives one that is not known at all the size of whichever comes first.
    if (!number)
        shard = first_filled_shard(sizes);
    while (!best && (number = node_at(shard, number)->first_child) != 0)
        if (node_at(shard, number)->has_size)
            best = node_at(shard, number);
    return best ? best->size : 0;
}

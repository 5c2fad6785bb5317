// The sizes hang on a trie that runs from an inlined function out to its callers, so that a context finds the copy
// which shares the longest tail with it.
#include "stages/refine/code_sizes.h"

#include "formats/binary/discriminator.h"
#include "stages/program/code.h"

struct size_node {
    uint64_t first_order; // Of the first child.
    uint32_t size, first_child;
    bool has_size;
};

// Nodes are numbered from 1 by their entry in the map; 0 is the root. The key is a hash of the way from the root, so
// that each step of a search can begin before the step before it has its answer.
struct code_sizes {
    MAP(uint64_t, struct size_node) nodes;
    struct size_node root;
};

struct size_place {
    uint64_t key;
    uint32_t number;
};

struct frame_sizes {
    MAP(const struct inline_frame *, uint32_t) bytes;
};

static struct size_node *node_at(const struct code_sizes *sizes, uint32_t number)
{
    return (struct size_node *)(number ? &sizes->nodes.entries[number - 1].value : &sizes->root);
}

static inline uint64_t child_key(uint64_t parent_key, uint64_t order)
{
    return mix_bits(parent_key) + order;
}

static inline struct size_place child_of(struct code_sizes *sizes, struct size_place parent, struct location call_site,
                                         const struct name *name)
{
    uint64_t order = sibling_order(call_site, name);
    uint64_t key = child_key(parent.key, order);
    uint32_t child = map_insert(&sizes->nodes, &key) + 1;
    struct size_node *node = node_at(sizes, parent.number);
    if (!node->first_child || order < node->first_order) {
        node->first_child = child;
        node->first_order = order;
    }
    return (struct size_place){key, child};
}

static void add_size(struct code_sizes *sizes, uint32_t number, uint32_t size)
{
    node_at(sizes, number)->size += size;
    node_at(sizes, number)->has_size = true;
}

static void measure_range(struct program *program, const struct function_range *range, struct frame_sizes *sizes)
{
    const struct inline_frame *frame = NULL;
    uint64_t frame_end = 0;
    uint32_t *frame_size = NULL;
    for (uint64_t address = range->start; address < range->end;) {
        struct instruction_run run = code_run_from(program, address);
        if (!run.count)
            return;
        for (size_t i = 0; i < run.count && run.items[i].address < range->end; i++) {
            if (run.items[i].address >= frame_end) {
                frame = inline_frame_at(program, run.items[i].address, &frame_end);
                frame_size = frame ? map_value(&sizes->bytes, &frame) : NULL;
            }
            if (frame_size)
                *frame_size += run.items[i].size;
        }
        address = run.items[run.count - 1].address + 1;
    }
}

static void add_inline_frame(struct code_sizes *sizes, const struct inline_frame *frame, uint32_t size, bool by_probes)
{
    struct size_place place = child_of(sizes, (struct size_place){0}, (struct location){0}, frame->name);
    for (; frame->caller; frame = frame->caller) {
        struct location call_site = {frame->call_line & PROFILE_MAX_LINE, frame->call_discriminator};
        if (by_probes)
            call_site = (struct location){probe_discriminator_index(frame->call_discriminator), 0};
        place = child_of(sizes, place, call_site, frame->caller->name);
    }
    add_size(sizes, place.number, size);
}

static void add_probe_frame(struct code_sizes *sizes, const struct probe_frame *frame)
{
    struct size_place place = child_of(sizes, (struct size_place){0}, (struct location){0}, frame->name);
    for (; frame->caller; frame = frame->caller)
        place = child_of(sizes, place, (struct location){frame->call_index, 0}, frame->caller->name);
    add_size(sizes, place.number, 0);
}

// An inlined copy that was optimized away has left only its probes, and costs nothing.
static void add_vanished_copies(struct code_sizes *sizes, const struct profiled_code *code)
{
    const struct probe_table *table = code->probes;
    MAP(const struct name *, size_t) last_trees = {0};
    for (size_t i = 0; i < table->frame_count; i++)
        if (!table->frames[i].caller)
            *map_value(&last_trees, &table->frames[i].name) = i;
    for (size_t i = 0; i < code->function_count; i++) {
        uint32_t tree = map_find(&last_trees, &code->functions[i]->name);
        if (tree == MAP_ABSENT)
            continue;
        size_t first = last_trees.entries[tree].value;
        for (size_t j = first; j < table->frame_count && (j == first || table->frames[j].caller); j++)
            if (table->frames[j].probe_count)
                add_probe_frame(sizes, &table->frames[j]);
    }
    map_free(&last_trees);
}

struct code_sizes *code_sizes_measure(const struct profiled_code *code, int threads)
{
    struct code_sizes *sizes = allocate_zeroed(struct code_sizes, 1);
#pragma omp parallel num_threads(threads)
    {
        struct frame_sizes own = {0};
#pragma omp single nowait
        if (code->probes) {
#pragma omp critical(code_sizes)
            add_vanished_copies(sizes, code);
        }
#pragma omp for schedule(dynamic, 16) nowait
        for (size_t i = 0; i < code->function_count; i++)
            for (size_t j = 0; j < code->functions[i]->range_count; j++)
                measure_range(code->program, code->functions[i]->ranges[j], &own);
#pragma omp critical(code_sizes)
        for (size_t i = 0; i < own.bytes.count; i++)
            add_inline_frame(sizes, own.bytes.entries[i].key, own.bytes.entries[i].value, code->probes != NULL);
        map_free(&own.bytes);
    }
    return sizes;
}

void code_sizes_destroy(struct code_sizes *sizes)
{
    if (sizes)
        map_free(&sizes->nodes);
    free(sizes);
}

uint32_t code_size_in(const struct code_sizes *sizes, const struct call_path *path)
{
    const struct size_node *best = NULL;
    uint32_t number = 0;
    uint64_t key = 0;
    for (struct location call_site = {0}; path; call_site = path->call_site, path = path->caller) {
        key = child_key(key, sibling_order(call_site, path->name));
        uint32_t index = map_find(&sizes->nodes, &key);
        if (index == MAP_ABSENT)
            break;
        number = index + 1;
        if (node_at(sizes, number)->has_size)
            best = node_at(sizes, number);
    }
    // A function that exists only inlined elsewhere takes the size of one of those copies.
    while (!best && (number = node_at(sizes, number)->first_child) != 0)
        if (node_at(sizes, number)->has_size)
            best = node_at(sizes, number);
    return best ? best->size : 0;
}

#include "stages/refine/preinliner/call_graph.h"

#include "base/sort.h"

struct vertex {
    size_t first_edge, next_edge;
    uint32_t visit, lowest_visit; // Zero until visited.
    uint32_t component;           // Zero until its component is complete.
    // Within a component's spanning tree.
    uint32_t group, waiting_callers;
    bool is_placed;
};

struct ordering {
    const struct call_edge *edges;
    bool *is_in_tree;        // For each edge.
    struct vertex *vertices; // With one more at the end, for its `first_edge`.
    bool sorts_cycles;
    VECTOR(uint32_t) path, open;
    uint32_t visits, components;
    uint32_t *order; // Filled from the back.
    size_t unplaced;
};

static bool is_earlier(const struct call_edge *left, const struct call_edge *right)
{
    return left->caller != right->caller ? left->caller < right->caller : left->callee < right->callee;
}

DEFINE_SORT(sort_edges, struct call_edge, is_earlier)

static bool is_heavier(const struct call_edge *const *left, const struct call_edge *const *right)
{
    return (*left)->weight > (*right)->weight;
}

DEFINE_SORT(sort_by_weight, const struct call_edge *, is_heavier)

void call_edges_settle(call_edges *edges, uint64_t cold)
{
    sort_edges(edges->items, edges->count);
    size_t kept = 0;
    for (size_t i = 0; i < edges->count;) {
        struct call_edge sum = edges->items[i];
        for (i++; i < edges->count && !is_earlier(&sum, &edges->items[i]); i++)
            add_count(&sum.weight, edges->items[i].weight);
        if (!cold || sum.weight > cold)
            edges->items[kept++] = sum;
    }
    edges->count = kept;
}

static uint32_t group_of(struct vertex *vertices, uint32_t function)
{
    while (vertices[function].group != function)
        function = vertices[function].group = vertices[vertices[function].group].group;
    return function;
}

// Rewrites `members` as a topological walk of the component's heaviest spanning tree.
static void sort_cycle(struct ordering *ordering, uint32_t *members, size_t count)
{
    struct vertex *vertices = ordering->vertices;
    VECTOR(const struct call_edge *) inner = {0};
    for (size_t i = count; i-- > 0;) {
        struct vertex *member = &vertices[members[i]];
        member->group = members[i];
        for (size_t edge = member->first_edge; edge < member[1].first_edge; edge++)
            if (vertices[ordering->edges[edge].callee].component == member->component)
                vector_push(&inner, &ordering->edges[edge]);
    }
    sort_by_weight(inner.items, inner.count);
    for (size_t i = 0; i < inner.count; i++) {
        uint32_t caller_group = group_of(vertices, inner.items[i]->caller);
        uint32_t callee_group = group_of(vertices, inner.items[i]->callee);
        if (caller_group == callee_group)
            continue;
        vertices[callee_group].group = caller_group;
        vertices[inner.items[i]->callee].waiting_callers++;
        ordering->is_in_tree[inner.items[i] - ordering->edges] = true;
    }
    size_t placed = 0;
    for (size_t i = 0; i < inner.count; i++) {
        struct vertex *caller = &vertices[inner.items[i]->caller];
        if (!caller->waiting_callers && !caller->is_placed)
            members[placed++] = inner.items[i]->caller;
        caller->is_placed = true;
    }
    for (size_t i = 0; i < placed; i++)
        for (size_t edge = vertices[members[i]].first_edge; edge < vertices[members[i] + 1].first_edge; edge++)
            if (ordering->is_in_tree[edge] && !--vertices[ordering->edges[edge].callee].waiting_callers)
                members[placed++] = ordering->edges[edge].callee;
    vector_free(&inner);
}

static void close_component(struct ordering *ordering, uint32_t root)
{
    size_t end = ordering->unplaced;
    ordering->components++;
    for (bool is_whole = false; !is_whole;) {
        uint32_t member = ordering->open.items[--ordering->open.count];
        ordering->vertices[member].component = ordering->components;
        ordering->order[--ordering->unplaced] = member;
        is_whole = member == root;
    }
    if (ordering->sorts_cycles && end - ordering->unplaced > 1)
        sort_cycle(ordering, ordering->order + ordering->unplaced, end - ordering->unplaced);
}

static void enter(struct ordering *ordering, uint32_t function)
{
    struct vertex *vertex = &ordering->vertices[function];
    vertex->visit = vertex->lowest_visit = ++ordering->visits;
    vertex->next_edge = vertex->first_edge;
    vector_push(&ordering->path, function);
    vector_push(&ordering->open, function);
}

// Tarjan's search for strongly connected components, which finds callees first.
static void search_from(struct ordering *ordering, uint32_t start)
{
    enter(ordering, start);
    while (ordering->path.count) {
        uint32_t function = vector_last(&ordering->path);
        struct vertex *vertex = &ordering->vertices[function];
        if (vertex->next_edge == vertex[1].first_edge) {
            ordering->path.count--;
            if (vertex->lowest_visit == vertex->visit)
                close_component(ordering, function);
            continue;
        }
        uint32_t callee = ordering->edges[vertex->next_edge].callee;
        if (!ordering->vertices[callee].visit) {
            enter(ordering, callee);
            continue;
        }
        if (!ordering->vertices[callee].component)
            vertex->lowest_visit = MIN(vertex->lowest_visit, ordering->vertices[callee].lowest_visit);
        vertex->next_edge++;
    }
}

uint32_t *top_down_order(const call_edges *edges, uint32_t function_count, bool sort_cycles)
{
    struct ordering ordering = {
        .edges = edges->items,
        .is_in_tree = allocate_zeroed(bool, edges->count),
        .vertices = allocate_zeroed(struct vertex, (size_t)function_count + 1),
        .sorts_cycles = sort_cycles,
        .order = allocate(uint32_t, function_count),
        .unplaced = function_count,
    };
    for (size_t function = 0, edge = 0; function <= function_count; function++) {
        while (edge < edges->count && edges->items[edge].caller < function)
            edge++;
        ordering.vertices[function].first_edge = edge;
    }
    for (uint32_t function = 0; function < function_count; function++)
        if (!ordering.vertices[function].visit)
            search_from(&ordering, function);
    free(ordering.is_in_tree);
    free(ordering.vertices);
    vector_free(&ordering.path);
    vector_free(&ordering.open);
    return ordering.order;
}

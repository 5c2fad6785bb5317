#include "stages/symbolize/tail_calls.h"

#include "base/sort.h"

#define NO_EDGE UINT32_MAX

// Calls and functions are the nodes. A key has one of the two.
struct node_key {
    uint64_t call;
    const struct function *function;
};

struct node {
    uint32_t first_edge, edge_count;
    bool is_jumped_to;
};

struct edge {
    uint64_t address;
    uint32_t from, to;
};

struct tail_graph {
    MAP(struct node_key, struct node) nodes;
    VECTOR(struct edge) edges; // By the node they leave.
    uint64_t most_jumps;
};

static inline bool edge_before(const struct edge *left, const struct edge *right)
{
    return left->from < right->from;
}

DEFINE_SORT(sort_edges, struct edge, edge_before)

static bool is_tail_jump(enum instruction_kind kind, const struct function_range *from, const struct function_range *to)
{
    return kind == INSTRUCTION_DIRECT_JUMP ? from->function != to->function
                                           : kind == INSTRUCTION_INDIRECT_JUMP && from != to;
}

struct tail_graph *tail_graph_create(const struct symbolize_job *job)
{
    struct tail_graph *graph = allocate_zeroed(struct tail_graph, 1);
    graph->most_jumps = job->options->search_depth;
    MAP(struct edge, bool) edges = {0};
    const struct function_range *from = NULL;
    for (size_t i = 0; i < job->totals[PAIR_BRANCH].count; i++) {
        struct address_pair branch = job->totals[PAIR_BRANCH].items[i].pair;
        if (!from || branch.from < from->start || branch.from >= from->end)
            from = function_range_at(job->program, branch.from);
        const struct instruction *source = from ? code_at(job->program, branch.from) : NULL;
        if (!source || !job->totals[PAIR_BRANCH].items[i].count || source->kind == INSTRUCTION_RETURN ||
            source->kind == INSTRUCTION_CONDITIONAL_JUMP)
            continue;
        const struct function_range *to = function_range_at(job->program, branch.to);
        bool is_call = source->kind == INSTRUCTION_CALL;
        if (!to || !(is_call || is_tail_jump(source->kind, from, to)))
            continue;
        struct node_key start = is_call ? (struct node_key){branch.from, NULL} : (struct node_key){0, from->function};
        struct node_key end = {0, to->function};
        struct edge edge = {.address = branch.from, .from = map_insert(&graph->nodes, &start)};
        edge.to = map_insert(&graph->nodes, &end);
        graph->nodes.entries[edge.to].value.is_jumped_to |= !is_call;
        if (map_insert(&edges, &edge) == graph->edges.count)
            vector_push(&graph->edges, edge);
    }
    map_free(&edges);
    sort_edges(graph->edges.items, graph->edges.count);
    for (size_t i = graph->edges.count; i-- > 0;) {
        struct node *node = &graph->nodes.entries[graph->edges.items[i].from].value;
        node->first_edge = (uint32_t)i;
        node->edge_count++;
    }
    return graph;
}

void tail_graph_destroy(struct tail_graph *graph)
{
    if (!graph)
        return;
    map_free(&graph->nodes);
    vector_free(&graph->edges);
    free(graph);
}

// Searches breadth first for a path to `goal` that starts with the first `shared` edges of `search->path`, then takes
// another edge than that path does, and meets no node twice.
static bool find_path(struct tail_search *search, const struct tail_graph *graph, uint32_t call, size_t shared,
                      uint32_t goal)
{
    map_clear(&search->reached);
    map_insert(&search->reached, &call);
    for (size_t i = 0; i < shared; i++)
        map_insert(&search->reached, &graph->edges.items[search->path.items[i]].to);
    uint32_t barred = shared < search->path.count ? search->path.items[shared] : NO_EDGE;
    // The first edge of a path is the call, and the rest are jumps.
    size_t next = shared;
    for (size_t jumps = shared; jumps <= graph->most_jumps && next < search->reached.count; jumps++) {
        for (size_t level_end = search->reached.count; next < level_end; next++) {
            struct node node = graph->nodes.entries[search->reached.entries[next].key].value;
            for (uint32_t edge = node.first_edge; edge < node.first_edge + node.edge_count; edge++) {
                uint32_t to = graph->edges.items[edge].to;
                if (edge == barred || map_find(&search->reached, &to) != MAP_ABSENT)
                    continue;
                *map_value(&search->reached, &to) = edge;
                if (to == goal)
                    return true;
            }
        }
    }
    return false;
}

void tail_search_run(struct tail_search *search, const struct tail_graph *graph, uint64_t call,
                     const struct function *callee)
{
    search->jumps.count = search->path.count = 0;
    uint32_t goal = callee ? map_find(&graph->nodes, (&(struct node_key){0, callee})) : MAP_ABSENT;
    if (goal == MAP_ABSENT || !graph->nodes.entries[goal].value.is_jumped_to)
        return;
    uint32_t start = map_find(&graph->nodes, (&(struct node_key){call, NULL}));
    if (start == MAP_ABSENT || !find_path(search, graph, start, 0, goal))
        return;
    for (uint32_t node = goal; node != start; node = graph->edges.items[vector_last(&search->path)].from)
        vector_push(&search->path, search->reached.entries[map_find(&search->reached, &node)].value);
    for (size_t low = 0, high = search->path.count - 1; low < high; low++, high--) {
        uint32_t edge = search->path.items[low];
        search->path.items[low] = search->path.items[high];
        search->path.items[high] = edge;
    }
    if (search->path.count == 1)
        return;
    for (size_t shared = 0; shared < search->path.count; shared++)
        if (find_path(search, graph, start, shared, goal))
            return;
    for (size_t i = 1; i < search->path.count; i++)
        vector_push(&search->jumps, graph->edges.items[search->path.items[i]].address);
}

void tail_search_free(struct tail_search *search)
{
    vector_free(&search->jumps);
    vector_free(&search->path);
    map_free(&search->reached);
}

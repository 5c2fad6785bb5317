// A sample with a chain takes three passes, each free to run ahead of memory: its branches become edges; the edges
// are replayed on a private stack while the trie's slots are fetched; and only then is the trie read.
#include "stages/unwind/unwind.h"

#include "stages/program/code.h"
#include "stages/program/functions.h"
#include "stages/unwind/edges.h"

// A state of the stack during one sample. The first is the empty stack; none is ever removed.
struct frame {
    uint64_t call_address; // ADDRESS_OUTSIDE starts a new context; NO_CALL adds nothing to the one below.
    uint32_t below;
    uint32_t path_hash, node;
};

struct visit {
    const struct edge_slot *slot;
    uint32_t frame;
};

struct unwinder {
    struct program *program;
    bool addresses_only;
    struct trie *trie;
    struct edge_table edges;
    MAP(uint64_t, uint64_t) calls;        // The answers of call_before.
    MAP(uint64_t, enum stack_root) roots; // By a chain's leaf.
    VECTOR(struct frame) frames;
    VECTOR(struct visit) visits; // Oldest first.
    VECTOR(uint64_t) chain;      // Call addresses, innermost first.
};

struct unwinder *unwinder_create(struct program *program, struct trie *trie, bool addresses_only)
{
    struct unwinder *unwinder = allocate_zeroed(struct unwinder, 1);
    unwinder->program = program;
    unwinder->addresses_only = addresses_only;
    unwinder->trie = trie;
    unwinder->edges = (struct edge_table){.program = program, .trie = unwinder->trie};
    return unwinder;
}

void unwinder_finish(struct unwinder *unwinder)
{
    struct trie *trie = unwinder->trie;
    for (uint32_t edge = 0; edge < unwinder->edges.chainless_counts.count; edge++)
        if (unwinder->edges.chainless_counts.items[edge])
            trie_count(trie, (struct trie_counter){ROOT_NO_CHAIN, edge, unwinder->edges.chainless_counts.items[edge]});
    edge_table_free(&unwinder->edges);
    map_free(&unwinder->calls);
    map_free(&unwinder->roots);
    vector_free(&unwinder->frames);
    vector_free(&unwinder->visits);
    vector_free(&unwinder->chain);
    free(unwinder);
}

// Goes through the branches that touch code, oldest first, and returns how many there are. With `visits` it lists
// them, and without it adds `weight` to their chainless counts. It is inlined so that each caller keeps only its half.
static inline __attribute__((always_inline)) size_t find_edges(struct edge_table *table, const struct sample *sample,
                                                               struct visit *visits, uint64_t weight)
{
    edge_table_reserve(table, sample->branch_count);
    const struct edge_slot *slots = table->slots;
    const struct branch *newest = sample->branches;
    unsigned shift = table->shift;
    uint64_t older_target = NO_OLDER_TARGET;
    size_t found = 0;
    for (size_t i = sample->branch_count; i-- > 0;) {
        struct edge_key key = {newest[i].from, newest[i].to, older_target};
        const struct edge_slot *slot = &slots[edge_home(key, shift)];
        if (__builtin_expect(!edge_slot_holds(slot, key), false))
            slot = edge_table_search(table, key.from, key.to, key.older_target);
        if (slot->step <= STEP_IGNORED)
            continue;
        if (visits)
            visits[found].slot = slot;
        else
            add_count(&table->chainless_counts.items[slot->edge], weight);
        found++;
        older_target = key.to;
    }
    return found;
}

static inline uint64_t cached_call_before(struct unwinder *unwinder, uint64_t return_address)
{
    uint32_t index = map_find(&unwinder->calls, &return_address);
    if (index != MAP_ABSENT)
        return unwinder->calls.entries[index].value;
    return *map_value(&unwinder->calls, &return_address) = call_before(unwinder->program, return_address);
}

// In a prologue or an epilogue the frame pointer is the caller's, so a chain taken there misses a frame.
static enum stack_root judge_leaf(struct program *program, uint64_t leaf)
{
    enum frame_state state = leaf == ADDRESS_OUTSIDE ? FRAME_SETTLED : frame_state_at(program, leaf);
    if (state == FRAME_SETTLED)
        return ROOT_CHAIN;
    return state == FRAME_UNSETTLED ? ROOT_UNRELIABLE_CHAIN : ROOT_CHAIN_IN_BARE_PROLOGUE;
}

static enum stack_root root_for_leaf(struct unwinder *unwinder, uint64_t leaf)
{
    uint32_t index = map_find(&unwinder->roots, &leaf);
    if (index != MAP_ABSENT)
        return unwinder->roots.entries[index].value;
    return *map_value(&unwinder->roots, &leaf) = judge_leaf(unwinder->program, leaf);
}

// Room for the frame must have been reserved.
static inline uint32_t push_frame(struct unwinder *unwinder, uint32_t below, uint64_t call_address)
{
    struct frame *frames = unwinder->frames.items;
    uint32_t hash = frames[call_address == ADDRESS_OUTSIDE ? 0 : below].path_hash;
    if (call_address != ADDRESS_OUTSIDE && call_address != NO_CALL) {
        hash = path_hash(hash, call_address);
        trie_prefetch_child(unwinder->trie, hash);
    }
    frames[unwinder->frames.count] = (struct frame){.call_address = call_address, .below = below, .path_hash = hash};
    return (uint32_t)unwinder->frames.count++;
}

// Returns the top frame. A run of frames outside the binary is one, and the leaf is none.
static uint32_t push_chain(struct unwinder *unwinder, const struct sample *sample, uint64_t weight)
{
    vector_reserve(&unwinder->chain, sample->chain_length);
    uint64_t *calls = unwinder->chain.items;
    size_t depth = 0;
    bool inner_is_outside = cached_call_before(unwinder, sample->chain[0]) == ADDRESS_OUTSIDE;
    for (size_t i = 1; i < sample->chain_length; i++) {
        uint64_t call = cached_call_before(unwinder, sample->chain[i]);
        if (call == NO_CALL) {
            add_count(&unwinder->trie->account.figures[FIGURE_CUT_CHAINS], weight);
            break;
        }
        calls[depth] = call;
        depth += !(inner_is_outside && call == ADDRESS_OUTSIDE);
        inner_is_outside = call == ADDRESS_OUTSIDE;
    }
    uint32_t top = 0;
    while (depth > 0)
        top = push_frame(unwinder, top, calls[--depth]);
    return top;
}

// Gives each visit the frame on top when its branch was about to be taken. Returns false if it met a bad range:
// what is older than that has no known stack, and keeps the empty one.
static bool replay_backwards(struct unwinder *unwinder, uint32_t top, size_t visit_count)
{
    const struct frame *frames = unwinder->frames.items;
    struct visit *visits = unwinder->visits.items;
    size_t left = visit_count;
    while (left > 0) {
        const struct edge_slot *slot = visits[--left].slot;
        if (slot->step == STEP_RETURN)
            top = push_frame(unwinder, top, cached_call_before(unwinder, slot->key.to));
        uint64_t source = slot->from_outside ? ADDRESS_OUTSIDE : slot->key.from;
        bool pops = (slot->step == STEP_CALL) & (frames[top].call_address == source);
        top = pops ? frames[top].below : top;
        visits[left].frame = slot->from_outside ? 0 : top;
        if (slot->has_bad_range)
            break;
    }
    for (size_t i = 0; i < left; i++)
        visits[i].frame = 0;
    return left == 0;
}

static void find_nodes(struct unwinder *unwinder)
{
    struct frame *frames = unwinder->frames.items;
    for (size_t i = 1, count = unwinder->frames.count; i < count; i++) {
        struct frame *frame = &frames[i];
        uint32_t parent = frames[frame->below].node;
        if (frame->call_address == ADDRESS_OUTSIDE)
            frame->node = frames[0].node;
        else if (frame->call_address == NO_CALL)
            frame->node = parent;
        else
            frame->node = trie_child(unwinder->trie, (struct trie_node){frame->call_address, parent, frame->path_hash});
    }
}

static enum figure count_with_chain(struct unwinder *unwinder, const struct sample *sample, uint64_t weight)
{
    vector_reserve(&unwinder->visits, sample->branch_count);
    struct visit *visits = unwinder->visits.items;
    size_t visit_count = find_edges(&unwinder->edges, sample, visits, 0);
    if (visit_count == 0)
        return FIGURE_OTHER_CODE;

    struct trie *trie = unwinder->trie;
    enum stack_root root = root_for_leaf(unwinder, sample->chain[0]);
    if (root == ROOT_UNRELIABLE_CHAIN) {
        for (size_t i = 0; i < visit_count; i++)
            trie_count(trie, (struct trie_counter){root, visits[i].slot->edge, weight});
        return FIGURE_UNRELIABLE_CHAIN;
    }

    unwinder->frames.count = 0;
    vector_reserve(&unwinder->frames, 1 + sample->chain_length + visit_count);
    vector_push(&unwinder->frames, (struct frame){.call_address = NO_CALL, .path_hash = root, .node = root});
    if (!replay_backwards(unwinder, push_chain(unwinder, sample, weight), visit_count))
        add_count(&trie->account.figures[FIGURE_BROKEN_RECORDS], weight);
    find_nodes(unwinder);
    const struct frame *frames = unwinder->frames.items;
    for (size_t i = 0; i < visit_count; i++)
        trie_count(trie, (struct trie_counter){frames[visits[i].frame].node, visits[i].slot->edge, weight});
    return root == ROOT_CHAIN ? FIGURE_CHAIN : FIGURE_CHAIN_IN_BARE_PROLOGUE;
}

static enum figure count_address(struct unwinder *unwinder, uint64_t address, uint64_t weight)
{
    bool is_known = map_find(&unwinder->trie->addresses, &address) != MAP_ABSENT;
    if (!is_known && (address == ADDRESS_OUTSIDE || !code_at(unwinder->program, address)))
        return FIGURE_OTHER_CODE;
    trie_count_address(unwinder->trie, address, weight);
    return FIGURE_ADDRESS;
}

// Returns what became of the sample.
static enum figure count_sample(struct unwinder *unwinder, const struct sample *sample, uint64_t weight)
{
    if (unwinder->addresses_only)
        return count_address(unwinder, sample->address, weight);
    if (sample->branch_count == 0)
        return FIGURE_NO_BRANCHES;
    if (sample->chain_length > 0)
        return count_with_chain(unwinder, sample, weight);
    return find_edges(&unwinder->edges, sample, NULL, weight) ? FIGURE_NO_CHAIN : FIGURE_OTHER_CODE;
}

void unwind_samples(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t repeats = saturating_multiply(samples[i].weight, weight);
        add_count(&unwinder->trie->account.figures[count_sample(unwinder, &samples[i], repeats)], repeats);
    }
}

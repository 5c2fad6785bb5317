// The tables of a large program do not fit the cache, and calls and returns come in no order that a processor can
// guess. So a batch of samples goes through several short loops, each of which fetches what the next will read, and
// which choose by arithmetic where they can: branches become edges; the edges are replayed on private frames; the
// frames become nodes of the trie; and the counters are raised.
#include "stages/unwind/unwind.h"

#include "stages/program/code.h"
#include "stages/program/functions.h"
#include "stages/unwind/edges.h"
#include "stages/unwind/memo.h"

// A state of the stack during one sample. A batch's first frames are the empty stacks, by root; none is removed.
struct frame {
    uint64_t call_address; // ADDRESS_OUTSIDE starts a new context; NO_CALL adds nothing to the one below.
    uint32_t below, root;
    uint32_t path_hash, node;
};

enum { FRAMES_FETCHED_AHEAD = 6 };

// What the leaf of a chain can be, besides a root.
enum { LEAF_OUTSIDE = ROOT_COUNT };

// The stack after some of a chain's return addresses, from the outermost on.
struct chain_step {
    uint32_t top;
    bool is_cut;
};

struct last_chain {
    const uint64_t *outermost;
    size_t length; // Without the leaf.
    uint32_t root;
    VECTOR(struct chain_step) steps;
};

struct unwinder {
    struct program *program;
    bool addresses_only;
    struct trie *trie;
    struct edge_table edges;
    struct memo calls, leaves;

    // For one batch.
    VECTOR(uint32_t) known; // Each branch's index in the edge table.
    VECTOR(struct frame) frames;
    struct last_chain last_chain;
    VECTOR(struct counter) increments; // At first with frames in place of nodes, and the table's own edges.
};

// In a prologue or an epilogue the frame pointer is the caller's, so a chain taken there misses a frame.
static uint64_t judge_leaf(struct program *program, uint64_t leaf)
{
    if (!code_at(program, leaf))
        return LEAF_OUTSIDE;
    enum frame_state state = frame_state_at(program, leaf);
    if (state == FRAME_SETTLED)
        return ROOT_CHAIN;
    return state == FRAME_UNSETTLED ? ROOT_UNRELIABLE_CHAIN : ROOT_CHAIN_IN_BARE_PROLOGUE;
}

struct unwinder *unwinder_create(struct program *program, struct trie *trie, bool addresses_only)
{
    struct unwinder *unwinder = allocate(struct unwinder, 1);
    *unwinder = (struct unwinder){
        .program = program,
        .addresses_only = addresses_only,
        .trie = trie,
        .edges = edge_table_create(program, trie),
        .calls = memo_create(program, call_before),
        .leaves = memo_create(program, judge_leaf),
    };
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        vector_push(&unwinder->frames, (struct frame){NO_CALL, root, root, root, root});
    return unwinder;
}

void unwinder_finish(struct unwinder *unwinder)
{
    edge_table_finish(&unwinder->edges);
    memo_free(&unwinder->calls);
    memo_free(&unwinder->leaves);
    vector_free(&unwinder->known);
    vector_free(&unwinder->frames);
    vector_free(&unwinder->last_chain.steps);
    vector_free(&unwinder->increments);
    free(unwinder);
}

static void guess_edges(struct unwinder *unwinder, const struct sample *samples, size_t count)
{
    unwinder->known.count = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        for (size_t frame = 0; frame < MIN(sample->chain_length, FRAMES_FETCHED_AHEAD); frame++)
            __builtin_prefetch(memo_home(frame ? &unwinder->calls : &unwinder->leaves, sample->chain[frame]));
        edge_table_guess(&unwinder->edges, sample, vector_extend(&unwinder->known, sample->branch_count));
    }
}

// One sample of the batch.
struct walk {
    const struct sample *sample;
    uint32_t *newest, *end; // Its edges.
    uint64_t weight;
    uint32_t root;
};

static bool touches_code(const struct unwinder *unwinder, struct walk walk)
{
    for (const uint32_t *index = walk.newest; index < walk.end; index++)
        if (unwinder->edges.edges[*index].is_counted)
            return true;
    return false;
}

// Samples in a row tend to differ only in their innermost calls. Returns how many outer frames can be kept.
static size_t share_last_chain(struct unwinder *unwinder, struct walk walk)
{
    struct last_chain *last = &unwinder->last_chain;
    const uint64_t *outermost = walk.sample->chain + walk.sample->chain_length - 1;
    size_t most = last->root == walk.root ? MIN(last->length, walk.sample->chain_length - 1) : 0;
    size_t shared = 0;
    while (shared < most && *(outermost - shared) == *(last->outermost - shared))
        shared++;
    last->outermost = outermost;
    last->length = walk.sample->chain_length - 1;
    last->root = walk.root;
    return shared;
}

// Returns the top frame. A run of frames outside the binary is one, and the leaf is none. A return address that
// follows no call voids what is beyond it.
static uint32_t push_chain(struct unwinder *unwinder, struct walk walk, bool leaf_is_outside)
{
    struct last_chain *last = &unwinder->last_chain;
    size_t shared = share_last_chain(unwinder, walk);
    last->steps.count = shared;
    vector_reserve(&last->steps, last->length - shared);
    vector_reserve(&unwinder->frames, last->length - shared);
    struct frame *frames = unwinder->frames.items;
    uint32_t spare = (uint32_t)unwinder->frames.count;
    struct chain_step step = shared ? last->steps.items[shared - 1] : (struct chain_step){.top = walk.root};
    for (size_t i = shared; i < last->length; i++) {
        uint64_t call = memo_answer(&unwinder->calls, *(last->outermost - i));
        if (call == NO_CALL) {
            step = (struct chain_step){.top = walk.root, .is_cut = true};
        } else if (call != ADDRESS_OUTSIDE || frames[step.top].call_address != ADDRESS_OUTSIDE) {
            frames[spare] = (struct frame){.call_address = call, .below = step.top, .root = walk.root};
            step.top = spare++;
        }
        last->steps.items[i] = step;
    }
    unwinder->frames.count = spare;
    if (step.is_cut)
        add_count(&unwinder->trie->account.figures[FIGURE_CUT_CHAINS], walk.weight);
    return leaf_is_outside && frames[step.top].call_address == ADDRESS_OUTSIDE ? frames[step.top].below : step.top;
}

// Lists an increment for each branch, under the frame on top when it was about to be taken. What is older than a bad
// range has no known stack, and keeps the empty one.
static void replay_backwards(struct unwinder *unwinder, struct walk walk, uint32_t top)
{
    vector_reserve(&unwinder->frames, walk.sample->branch_count);
    vector_reserve(&unwinder->increments, walk.sample->branch_count);
    const struct known_edge *edges = unwinder->edges.edges;
    struct frame *frames = unwinder->frames.items;
    uint32_t spare = (uint32_t)unwinder->frames.count;
    struct counter *increment = unwinder->increments.items + unwinder->increments.count;
    const uint32_t *next = walk.newest;
    while (next < walk.end) {
        uint32_t index = *next++;
        const struct known_edge *known = &edges[index];
        uint32_t below = frames[top].below;
        // A call nearly always made the frame on top, so the next step need not wait for this test.
        if (UNLIKELY(known->is_call & (frames[top].call_address != known->call)))
            below = top;
        frames[spare] = (struct frame){.call_address = known->call, .below = top, .root = walk.root};
        top = (uint32_t)pick_without_jump(known->is_call, below, pick_without_jump(known->is_return, spare, top));
        spare += known->is_return;
        uint32_t frame = (uint32_t)pick_without_jump(known->from_outside, walk.root, top);
        *increment = (struct counter){frame, index, walk.weight};
        increment += known->has_pair;
        if (known->has_bad_range)
            break;
    }
    bool is_broken = false;
    for (; next < walk.end; next++) {
        *increment = (struct counter){walk.root, *next, walk.weight};
        increment += edges[*next].has_pair;
        is_broken |= edges[*next].is_counted;
    }
    if (is_broken)
        add_count(&unwinder->trie->account.figures[FIGURE_BROKEN_RECORDS], walk.weight);
    unwinder->frames.count = spare;
    unwinder->increments.count = (size_t)(increment - unwinder->increments.items);
}

// Returns what became of the sample.
static enum figure walk_sample(struct unwinder *unwinder, struct walk walk)
{
    uint64_t leaf = walk.sample->chain_length ? memo_answer(&unwinder->leaves, walk.sample->chain[0]) : ROOT_NO_CHAIN;
    walk.root = leaf == LEAF_OUTSIDE ? ROOT_CHAIN : (uint32_t)leaf;
    bool is_flat = walk.root >= ROOT_UNRELIABLE_CHAIN;
    if (is_flat)
        edge_table_count_flat(&unwinder->edges, walk.sample, walk.newest, (enum stack_root)walk.root, walk.weight);
    else
        edge_table_confirm(&unwinder->edges, walk.sample, walk.newest);
    if (!touches_code(unwinder, walk))
        return FIGURE_OTHER_CODE;
    if (!is_flat)
        replay_backwards(unwinder, walk, push_chain(unwinder, walk, leaf == LEAF_OUTSIDE));
    return (enum figure)walk.root;
}

static void find_nodes(struct trie *trie, struct frame *frames, size_t count)
{
    for (struct frame *frame = frames + ROOT_COUNT; frame < frames + count; frame++) {
        if (frame->call_address == ADDRESS_OUTSIDE) {
            frame->call_address = NO_CALL;
            frame->below = frame->root;
        }
        uint32_t below = frames[frame->below].path_hash;
        frame->path_hash = frame->call_address == NO_CALL ? below : path_hash(below, frame->call_address);
        trie_prefetch_child(trie, frame->path_hash);
    }
    for (struct frame *frame = frames + ROOT_COUNT; frame < frames + count; frame++) {
        struct trie_node node = {frame->call_address, frames[frame->below].node, frame->path_hash};
        frame->node = frame->call_address == NO_CALL ? node.parent : trie_child(trie, node);
    }
}

// An edge tends to run under one node many times in a row, and keeps that count until another node takes its place.
static void raise_counters(struct unwinder *unwinder)
{
    struct known_edge *edges = unwinder->edges.edges;
    const struct frame *frames = unwinder->frames.items;
    struct counter *increments = unwinder->increments.items;
    uint32_t first_edge = unwinder->edges.first_edge;
    size_t displaced = 0;
    for (size_t i = 0, count = unwinder->increments.count; i < count; i++) {
        struct counter increment = increments[i];
        struct known_edge *known = &edges[increment.edge];
        uint32_t node = frames[increment.node].node;
        uint64_t kept = pick_without_jump(known->recent_node == node, known->recent_count, 0);
        increments[displaced] = (struct counter){known->recent_node, first_edge + increment.edge, known->recent_count};
        displaced += kept != known->recent_count;
        known->recent_node = node;
        known->recent_count = saturating_add(kept, increment.count);
    }
    for (size_t i = 0; i < displaced; i++)
        counters_add(&unwinder->trie->counters, increments[i]);
}

static void count_branches(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    guess_edges(unwinder, samples, count);
    unwinder->frames.count = ROOT_COUNT;
    unwinder->increments.count = unwinder->last_chain.length = 0;
    uint32_t *known = unwinder->known.items;
    for (const struct sample *sample = samples; sample < samples + count; known += sample++->branch_count) {
        struct walk walk = {sample, known, known + sample->branch_count, saturating_multiply(sample->weight, weight),
                            0};
        add_count(&unwinder->trie->account.figures[walk_sample(unwinder, walk)], walk.weight);
    }
    find_nodes(unwinder->trie, unwinder->frames.items, unwinder->frames.count);
    raise_counters(unwinder);
}

static void count_addresses(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    struct trie *trie = unwinder->trie;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = samples[i].address;
        uint64_t repeats = saturating_multiply(samples[i].weight, weight);
        bool is_code = map_find(&trie->addresses, &address) != MAP_ABSENT || code_at(unwinder->program, address);
        if (is_code)
            trie_count_address(trie, address, repeats);
        add_count(&trie->account.figures[is_code ? FIGURE_ADDRESS : FIGURE_OTHER_CODE], repeats);
    }
}

void unwind_samples(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    (unwinder->addresses_only ? count_addresses : count_branches)(unwinder, samples, count, weight);
}

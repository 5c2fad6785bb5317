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

// Samples under a root without children need no trie until the end.
struct flat_counts {
    uint64_t by_root[ROOT_COUNT - ROOT_UNRELIABLE_CHAIN];
};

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
    VECTOR(struct flat_counts) flat_counts; // By known edge.
    struct memo calls, leaves;

    // For one batch.
    VECTOR(struct visit) visits;
    VECTOR(size_t) first_visits; // By sample, and one more for the end.
    VECTOR(struct frame) frames;
    struct last_chain last_chain;
    VECTOR(struct trie_counter) increments; // With frames in place of nodes, at first.
};

// In a prologue or an epilogue the frame pointer is the caller's, so a chain taken there misses a frame.
static uint64_t judge_leaf(struct program *program, uint64_t leaf)
{
    if (leaf == ADDRESS_OUTSIDE || !code_at(program, leaf))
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
    for (size_t i = 0; i < unwinder->flat_counts.count; i++) {
        const struct known_edge *known = &unwinder->edges.edges.items[i];
        for (uint32_t root = ROOT_UNRELIABLE_CHAIN; known->is_counted && root < ROOT_COUNT; root++) {
            uint64_t count = unwinder->flat_counts.items[i].by_root[root - ROOT_UNRELIABLE_CHAIN];
            if (count)
                trie_count(unwinder->trie, (struct trie_counter){root, known->edge, count});
        }
    }
    edge_table_free(&unwinder->edges);
    vector_free(&unwinder->flat_counts);
    memo_free(&unwinder->calls);
    memo_free(&unwinder->leaves);
    vector_free(&unwinder->visits);
    vector_free(&unwinder->first_visits);
    vector_free(&unwinder->frames);
    vector_free(&unwinder->last_chain.steps);
    vector_free(&unwinder->increments);
    free(unwinder);
}

// Lists the branches with an end in the binary, oldest first, and returns the end of the list.
static struct visit *list_visits(const struct sample *sample, uint32_t index, struct visit *visit)
{
    uint64_t older_target = NO_OLDER_TARGET;
    for (const struct branch *newest = sample->branches, *branch = newest + sample->branch_count; branch > newest;) {
        struct branch ends = *--branch;
        visit->key = (struct edge_key){ends.from, ends.to, older_target};
        visit->sample = index;
        bool is_inside = (ends.from ^ ADDRESS_OUTSIDE) | (ends.to ^ ADDRESS_OUTSIDE);
        visit += is_inside;
        older_target = pick_without_jump(is_inside, ends.to, older_target);
    }
    return visit;
}

static void find_edges(struct unwinder *unwinder, const struct sample *samples, size_t count)
{
    unwinder->visits.count = unwinder->first_visits.count = 0;
    size_t *first_visits = vector_extend(&unwinder->first_visits, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        first_visits[i] = unwinder->visits.count;
        vector_reserve(&unwinder->visits, samples[i].branch_count);
        struct visit *visits = unwinder->visits.items;
        unwinder->visits.count = (size_t)(list_visits(&samples[i], i, visits + first_visits[i]) - visits);
        for (size_t frame = 0; frame < MIN(samples[i].chain_length, FRAMES_FETCHED_AHEAD); frame++)
            __builtin_prefetch(memo_home(frame ? &unwinder->calls : &unwinder->leaves, samples[i].chain[frame]));
    }
    first_visits[count] = unwinder->visits.count;
    edge_table_identify(&unwinder->edges, unwinder->visits.items, unwinder->visits.count);
    while (unwinder->flat_counts.count < unwinder->edges.edges.count)
        vector_push(&unwinder->flat_counts, (struct flat_counts){0});
}

// One sample of the batch.
struct walk {
    const struct sample *sample;
    const struct visit *oldest, *end;
    uint64_t weight;
    uint32_t root;
};

static bool touches_code(const struct unwinder *unwinder, struct walk walk)
{
    for (const struct visit *visit = walk.oldest; visit < walk.end; visit++)
        if (unwinder->edges.edges.items[visit->known].is_counted)
            return true;
    return false;
}

static void count_flat(struct unwinder *unwinder, struct walk walk)
{
    struct flat_counts *counts = unwinder->flat_counts.items;
    for (const struct visit *visit = walk.oldest; visit < walk.end; visit++)
        add_count(&counts[visit->known].by_root[walk.root - ROOT_UNRELIABLE_CHAIN], walk.weight);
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
    vector_reserve(&unwinder->frames, (size_t)(walk.end - walk.oldest));
    vector_reserve(&unwinder->increments, (size_t)(walk.end - walk.oldest));
    const struct known_edge *edges = unwinder->edges.edges.items;
    struct frame *frames = unwinder->frames.items;
    uint32_t spare = (uint32_t)unwinder->frames.count;
    struct trie_counter *increment = unwinder->increments.items + unwinder->increments.count;
    const struct visit *visit = walk.end;
    while (visit > walk.oldest) {
        const struct known_edge *known = &edges[(--visit)->known];
        uint32_t below = frames[top].below;
        // A call nearly always made the frame on top, so the next step need not wait for this test.
        if (__builtin_expect(known->is_call & (frames[top].call_address != known->call), false))
            below = top;
        frames[spare] = (struct frame){.call_address = known->call, .below = top, .root = walk.root};
        top = (uint32_t)pick_without_jump(known->is_call, below, pick_without_jump(known->is_return, spare, top));
        spare += known->is_return;
        uint32_t frame = (uint32_t)pick_without_jump(known->from_outside, walk.root, top);
        *increment = (struct trie_counter){frame, known->edge, walk.weight};
        increment += known->is_counted;
        if (known->has_bad_range & known->is_counted)
            break;
    }
    const struct trie_counter *first_lost = increment;
    while (visit > walk.oldest) {
        const struct known_edge *known = &edges[(--visit)->known];
        *increment = (struct trie_counter){walk.root, known->edge, walk.weight};
        increment += known->is_counted;
    }
    if (increment > first_lost)
        add_count(&unwinder->trie->account.figures[FIGURE_BROKEN_RECORDS], walk.weight);
    unwinder->frames.count = spare;
    unwinder->increments.count = (size_t)(increment - unwinder->increments.items);
}

// Returns what became of the sample.
static enum figure walk_sample(struct unwinder *unwinder, struct walk walk)
{
    if (!touches_code(unwinder, walk))
        return walk.sample->branch_count ? FIGURE_OTHER_CODE : FIGURE_NO_BRANCHES;
    uint64_t leaf = walk.sample->chain_length ? memo_answer(&unwinder->leaves, walk.sample->chain[0]) : ROOT_NO_CHAIN;
    walk.root = leaf == LEAF_OUTSIDE ? ROOT_CHAIN : (uint32_t)leaf;
    if (walk.root >= ROOT_UNRELIABLE_CHAIN)
        count_flat(unwinder, walk);
    else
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

static void count_branches(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    find_edges(unwinder, samples, count);
    unwinder->frames.count = ROOT_COUNT;
    unwinder->increments.count = unwinder->last_chain.length = 0;
    const size_t *first_visits = unwinder->first_visits.items;
    for (size_t i = 0; i < count; i++) {
        struct walk walk = {
            .sample = &samples[i],
            .oldest = unwinder->visits.items + first_visits[i],
            .end = unwinder->visits.items + first_visits[i + 1],
            .weight = saturating_multiply(samples[i].weight, weight),
        };
        add_count(&unwinder->trie->account.figures[walk_sample(unwinder, walk)], walk.weight);
    }
    find_nodes(unwinder->trie, unwinder->frames.items, unwinder->frames.count);
    struct trie_counter *increments = unwinder->increments.items;
    for (size_t i = 0; i < unwinder->increments.count; i++)
        increments[i].node = unwinder->frames.items[increments[i].node].node;
    trie_count_all(unwinder->trie, increments, unwinder->increments.count);
}

static void count_addresses(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    struct trie *trie = unwinder->trie;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = samples[i].address;
        uint64_t repeats = saturating_multiply(samples[i].weight, weight);
        bool is_code = map_find(&trie->addresses, &address) != MAP_ABSENT ||
                       (address != ADDRESS_OUTSIDE && code_at(unwinder->program, address));
        if (is_code)
            trie_count_address(trie, address, repeats);
        add_count(&trie->account.figures[is_code ? FIGURE_ADDRESS : FIGURE_OTHER_CODE], repeats);
    }
}

void unwind_samples(struct unwinder *unwinder, const struct sample *samples, size_t count, uint64_t weight)
{
    (unwinder->addresses_only ? count_addresses : count_branches)(unwinder, samples, count, weight);
}

#include "stages/split/router.h"

#include "base/numbers.h"
#include "stages/split/offset_chains.h"
#include "stages/split/translation.h"

enum { BATCH_SAMPLES = 32, BATCH_WORDS = 2048, CACHED_VIEWS = 64, RECENT_PLACES = 4, TALLIES = 64 };

enum { ALL_WATCHED = 2000, WATCHED_ONE_IN = 16 };

// A mapping, or a stretch without any.
struct place {
    uint64_t start, size;
    const struct mapping *mapping;
    bool is_guessed;
};

struct cached_view {
    uint64_t chunk;
    int32_t pid;
    struct view view;
    uint32_t wanted_count;
    const struct mapping *only_wanted; // If there is just one, and it is not a guess.
    struct place recent[RECENT_PLACES];
    unsigned next_recent;
};

// A figure that threads share, and what this thread has yet to add to it.
struct debt {
    uint64_t *figure;
    uint64_t count;
};

struct router {
    const struct split_options *options;
    const struct sample_sink *sink;
    int thread;
    struct evidence evidence;

    uint64_t chunk;
    struct processes *processes;
    bool is_text;
    struct cached_view views[CACHED_VIEWS];
    struct debt tallies[TALLIES];
    struct {
        uint64_t samples, branches, delivered, with_chains, of_unknown_threads, dropped[SPLIT_DROP_COUNT];
    } figures;

    struct sample_batch batch;
    struct sample samples[BATCH_SAMPLES];
    VECTOR(uint64_t) words;       // The batch's branches and chains. It grows only while it is empty.
    VECTOR(struct place) touched; // A place for each binary that the sample touches.
};

struct router *router_create(const struct wanted *wanted, const struct split_options *options,
                             const struct sample_sink *sink, int thread)
{
    struct router *router = allocate_zeroed(struct router, 1);
    router->options = options;
    router->sink = sink;
    router->thread = thread;
    router->evidence.wanted = wanted;
    router->batch.samples = router->samples;
    vector_reserve(&router->words, BATCH_WORDS);
    return router;
}

void router_destroy(struct router *router)
{
    evidence_free(&router->evidence);
    vector_free(&router->words);
    vector_free(&router->touched);
    free(router);
}

void router_begin(struct router *router, size_t trace, struct processes *processes)
{
    router->chunk++;
    router->batch.trace = trace;
    router->processes = processes;
    router->is_text = processes->summary->is_text;
}

// The lock must be held.
static void pay_tallies(struct router *router)
{
    for (size_t i = 0; i < TALLIES; i++)
        if (router->tallies[i].figure)
            add_count(router->tallies[i].figure, router->tallies[i].count);
    memset(router->tallies, 0, sizeof router->tallies);
}

static struct debt *find_tally(struct router *router, const uint64_t *figure, size_t home)
{
    for (size_t i = home; i < home + TALLIES; i++) {
        struct debt *tally = &router->tallies[i % TALLIES];
        if (!tally->figure || tally->figure == figure)
            return tally;
    }
    pthread_mutex_lock(&router->processes->lock);
    pay_tallies(router);
    pthread_mutex_unlock(&router->processes->lock);
    return &router->tallies[home];
}

static inline void tally(struct router *router, uint64_t *figure, uint64_t count)
{
    size_t home = (uintptr_t)figure / sizeof *figure % TALLIES;
    struct debt *slot = &router->tallies[home];
    if (slot->figure != figure) {
        slot = find_tally(router, figure, home);
        slot->figure = figure;
    }
    add_count(&slot->count, count);
}

static inline struct cached_view *view_of(struct router *router, const struct trace_sample *sample)
{
    struct cached_view *cached = &router->views[(uint32_t)sample->pid % CACHED_VIEWS];
    if (cached->chunk == router->chunk && cached->pid == sample->pid && sample->time >= cached->view.since &&
        sample->time <= cached->view.until)
        return cached;
    struct view view = processes_view(router->processes, sample->pid, sample->time);
    *cached = (struct cached_view){.chunk = router->chunk, .pid = sample->pid, .view = view};
    cached->wanted_count =
        space_wanted_count(view.user) + space_wanted_count(view.kernel) + space_wanted_count(view.guessed);
    if (cached->wanted_count == 1)
        cached->only_wanted = space_first_wanted(space_wanted_count(view.user) ? view.user : view.kernel);
    return cached;
}

static struct place search_place(struct cached_view *cached, uint64_t address)
{
    bool is_kernel = trace_address_is_kernel(address);
    uint64_t start = is_kernel ? (uint64_t)INT64_MAX + 1 : 0;
    uint64_t end = is_kernel ? UINT64_MAX : (uint64_t)INT64_MAX + 1;
    struct place place = {0};
    place.mapping = space_around(is_kernel ? cached->view.kernel : cached->view.user, address, &start, &end);
    if (!place.mapping && !is_kernel) {
        place.mapping = space_around(cached->view.guessed, address, &start, &end);
        place.is_guessed = true;
    }
    place.start = start;
    place.size = end - start;
    return cached->recent[cached->next_recent++ % RECENT_PLACES] = place;
}

static inline struct place place_of(struct cached_view *cached, uint64_t address)
{
    for (size_t i = 0; i < RECENT_PLACES; i++)
        if (address - cached->recent[i].start < cached->recent[i].size)
            return cached->recent[i];
    return search_place(cached, address);
}

static void flush(struct router *router)
{
    if (router->batch.sample_count)
        router->sink->take(router->sink->context, router->thread, &router->batch);
    router->batch.sample_count = router->words.count = 0;
}

// A sample on its way to one binary.
struct delivery {
    const struct trace_sample *sample;
    const uint8_t *base;
    struct cached_view *view;
    const struct mapping *mapping;
    bool is_guessed;
    bool is_scattered; // It touches other mappings of the binary too.
};

static inline uint64_t translate(const struct delivery *delivery, uint64_t address)
{
    if (!delivery->is_scattered)
        return translate_address(delivery->mapping, address);
    const struct mapping *mapping = place_of(delivery->view, address).mapping;
    return mapping && mapping->binary == delivery->mapping->binary ? address + mapping->bias : ADDRESS_OUTSIDE;
}

static size_t translate_scattered(const struct delivery *delivery, struct branch *kept)
{
    const uint8_t *branch = delivery->base + delivery->sample->branches_offset;
    size_t count = 0;
    for (size_t i = 0; i < delivery->sample->branch_count; i++, branch += delivery->sample->branch_size) {
        kept[count] =
            (struct branch){translate(delivery, trace_word(branch, 0)), translate(delivery, trace_word(branch, 1))};
        count += kept[count].from != ADDRESS_OUTSIDE || kept[count].to != ADDRESS_OUTSIDE;
    }
    return count;
}

static size_t translate_chain(struct router *router, struct delivery delivery, uint64_t *frames)
{
    const uint8_t *chain = delivery.base + delivery.sample->chain_offset;
    size_t length = 0;
    // Only the branches were looked at to tell whether it is scattered.
    delivery.is_scattered = !delivery.view->only_wanted;
    for (size_t i = 0, count = delivery.sample->chain_length; i < count; i++) {
        uint64_t frame = trace_word(chain, i);
        frames[length] =
            mapping_holds(delivery.mapping, frame) ? frame + delivery.mapping->bias : translate(&delivery, frame);
        length += !trace_frame_is_marker(frame);
    }
    if (router->is_text)
        mend_offset_chain(&router->evidence, (struct printed_chain){delivery.sample, delivery.base, delivery.mapping},
                          frames, length);
    return length;
}

static bool is_trusted(struct router *router, const struct delivery *delivery, const struct sample *sample)
{
    const struct mapping *mapping = delivery->mapping;
    enum trust trust = delivery->is_guessed && !mapping->file->is_assumed ? TRUST_SHARED : mapping->trust;
    // Watching needs only a share of the samples. Their times choose them, so that no thread or chunk does.
    uint64_t time = delivery->sample->time;
    if (trust == TRUST_FULL || (trust == TRUST_WATCHED && time >= ALL_WATCHED && mix_bits(time) % WATCHED_ONE_IN))
        return true;
    bool fits = evidence_sample_fits(&router->evidence, mapping->binary, sample);
    if (trust == TRUST_SHARED)
        return fits;
    tally(router, fits ? &mapping->file->fitting : &mapping->file->misfitting, sample->weight);
    return fits || trust == TRUST_WATCHED;
}

static enum sample_fate deliver(struct router *router, const struct delivery *delivery)
{
    const struct trace_sample *source = delivery->sample;
    size_t word_count = 2 * (size_t)source->branch_count + source->chain_length;
    if (router->batch.sample_count == BATCH_SAMPLES || router->batch.binary != delivery->mapping->binary ||
        router->words.count + word_count > BATCH_WORDS) {
        flush(router);
        router->batch.binary = delivery->mapping->binary;
        vector_reserve(&router->words, word_count);
    }
    struct branch *kept = (struct branch *)(router->words.items + router->words.count);
    const uint8_t *branches = delivery->base + source->branches_offset;
    size_t count = delivery->is_scattered ? translate_scattered(delivery, kept)
                                          : translate_branches(delivery->mapping, branches, source->branch_count,
                                                               source->branch_size, kept);
    uint64_t *frames = (uint64_t *)(kept + count);
    struct sample *sample = &router->samples[router->batch.sample_count];
    *sample = (struct sample){kept, frames, (uint32_t)count, 0, translate(delivery, source->address), source->weight};
    if (source->branch_count ? !count : sample->address == ADDRESS_OUTSIDE)
        return SPLIT_DROP_OTHER_CODE;
    if (!is_trusted(router, delivery, sample))
        return delivery->is_guessed || delivery->mapping->trust == TRUST_SHARED ? SPLIT_DROP_OTHER_CODE
                                                                                : SPLIT_DROP_MISFIT;
    if (source->chain_length)
        sample->chain_length = (uint32_t)translate_chain(router, *delivery, frames);
    tally(router, &delivery->mapping->file->taken, source->weight);
    router->words.count += 2 * count + sample->chain_length;
    router->batch.sample_count++;
    return SPLIT_DELIVERED;
}

// Returns whether the place is a second mapping of a binary that was touched already.
static bool touch(struct router *router, struct place place)
{
    if (!place.mapping || place.mapping->binary == NO_BINARY)
        return false;
    for (size_t i = 0; i < router->touched.count; i++)
        if (router->touched.items[i].mapping->binary == place.mapping->binary)
            return router->touched.items[i].mapping != place.mapping;
    vector_push(&router->touched, place);
    return false;
}

static enum sample_fate deliver_to_each(struct router *router, struct delivery *delivery, struct place place)
{
    const struct trace_sample *sample = delivery->sample;
    router->touched.count = 0;
    touch(router, place);
    const uint8_t *branch = delivery->base + sample->branches_offset;
    for (size_t i = 0; i < sample->branch_count; i++, branch += sample->branch_size) {
        for (size_t end = 2; end-- > 0;) {
            if (trace_word(branch, end) - place.start < place.size)
                continue;
            place = place_of(delivery->view, trace_word(branch, end));
            delivery->is_scattered |= touch(router, place);
        }
    }
    enum sample_fate fate = SPLIT_DROP_OTHER_CODE;
    for (size_t i = 0; i < router->touched.count; i++) {
        delivery->mapping = router->touched.items[i].mapping;
        delivery->is_guessed = router->touched.items[i].is_guessed;
        enum sample_fate own = deliver(router, delivery);
        fate = MAX(fate, own);
    }
    return fate;
}

static enum sample_fate route(struct router *router, const struct trace_sample *sample, const uint8_t *base)
{
    struct cached_view *cached = view_of(router, sample);
    struct process *process = cached->view.process;
    if (process)
        tally(router, &process->listed.samples, sample->weight);
    if (router->options->has_pid && process && process->listed.pid != router->options->pid) {
        router->figures.of_unknown_threads += sample->may_be_thread && !cached->view.is_known;
        return SPLIT_DROP_OTHER_PROCESS;
    }
    // A frame in text may be an offset, which would name the wrong file.
    bool has_sure_address = !router->is_text || !sample->chain_length || !sample->branch_count;
    struct place place =
        place_of(cached, has_sure_address ? sample->address : trace_word(base + sample->branches_offset, 1));
    if (place.mapping)
        tally(router, &place.mapping->file->listed.samples, sample->weight);
    struct trace_sample bare;
    if (router->options->addresses_only) {
        bare = *sample;
        bare.branch_count = bare.chain_length = 0;
        if (router->is_text && sample->chain_length)
            bare.address =
                offset_chain_leaf(router->evidence.wanted, sample, base, space_first_wanted(cached->view.user));
        place = place_of(cached, bare.address);
        sample = &bare;
    } else if (!sample->branch_count) {
        return SPLIT_DROP_NO_BRANCHES;
    }
    struct delivery delivery = {.sample = sample, .base = base, .view = cached, .mapping = cached->only_wanted};
    if (cached->only_wanted)
        return deliver(router, &delivery);
    return cached->wanted_count ? deliver_to_each(router, &delivery, place) : SPLIT_DROP_OTHER_CODE;
}

void router_take(struct router *router, const struct trace_sample *sample, const uint8_t *base)
{
    enum sample_fate fate = sample->is_damaged ? SPLIT_DROP_DAMAGED : route(router, sample, base);
    add_count(fate == SPLIT_DELIVERED ? &router->figures.delivered : &router->figures.dropped[fate], sample->weight);
    add_count(&router->figures.samples, sample->weight);
    add_count(&router->figures.branches, saturating_multiply(sample->branch_count, sample->weight));
    if (sample->chain_length)
        add_count(&router->figures.with_chains, sample->weight);
}

void router_end(struct router *router)
{
    flush(router);
    struct trace_summary *summary = router->processes->summary;
    pthread_mutex_lock(&router->processes->lock);
    pay_tallies(router);
    add_count(&summary->samples, router->figures.samples);
    add_count(&summary->branches, router->figures.branches);
    add_count(&summary->delivered, router->figures.delivered);
    add_count(&summary->samples_with_chains, router->figures.with_chains);
    for (size_t i = 0; i < SPLIT_DROP_COUNT; i++)
        add_count(&summary->dropped[i], router->figures.dropped[i]);
    router->processes->samples_of_unknown_threads += router->figures.of_unknown_threads;
    pthread_mutex_unlock(&router->processes->lock);
    memset(&router->figures, 0, sizeof router->figures);
}

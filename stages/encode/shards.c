#include "stages/encode/shards.h"

#include <assert.h>

// In the weights of a listing. The largest shard is about a megabyte of text, which stays in the cache.
enum { WANTED_SHARDS = 128, LIGHTEST_SHARD = 256, HEAVIEST_SHARD = 16384 };
enum { DESKS_PER_THREAD = 2, CACHE_LINE_PAIR = 2 * CACHE_LINE };

shard_vector shards_plan(const struct listing *listing)
{
    uint64_t total = 0;
    for (size_t i = 0; i < listing->nodes.count; i++)
        total += listing->nodes.items[i].weight;
    uint64_t wanted = MIN(MAX(total / WANTED_SHARDS, LIGHTEST_SHARD), HEAVIEST_SHARD);

    shard_vector shards = {0};
    uint64_t weight = 0;
    for (size_t begin = 0, end = 1; end <= listing->hottest.count; end++) {
        weight += listing->hottest.items[end - 1].weight;
        if (weight >= wanted || end == listing->hottest.count) {
            vector_push(&shards, (struct shard){begin, end});
            begin = end;
            weight = 0;
        }
    }
    return shards;
}

// Where one shard after another is made, and waits for its turn to be written.
struct desk {
    _Alignas(CACHE_LINE_PAIR) struct text_writer writer;
    struct buffer text;
};

static void make_text(struct desk *desk, text_syntax *syntax, struct shard shard)
{
    desk->text.count = 0;
    for (size_t position = shard.begin; position < shard.end; position++) {
        listing_prefetch(desk->writer.callers.listing, position);
        syntax(&desk->writer, position, &desk->text);
    }
}

// There are more desks than threads, so that one slow shard does not make the others wait.
void shards_write_text(const struct listing *listing, text_syntax *syntax, int threads, struct sink *sink)
{
    shard_vector shards = shards_plan(listing);
    size_t count = (size_t)MAX(threads, 1) * DESKS_PER_THREAD;
    assert(count > 0);
    struct desk *desks = allocate_aligned(struct desk, count);
    for (size_t i = 0; i < count; i++)
        desks[i] = (struct desk){.writer = text_writer_create(listing)};
#pragma omp parallel num_threads(threads) if (shards.count > 1)
#pragma omp single
    for (size_t i = 0; i < shards.count; i++) {
        struct desk *desk = &desks[i % count];
#pragma omp task depend(inout : *desk)
        make_text(desk, syntax, shards.items[i]);
#pragma omp task depend(inout : *desk, *sink)
        sink_put(sink, buffer_bytes(&desk->text));
    }
    for (size_t i = 0; i < count; i++) {
        buffer_free(&desks[i].text);
        text_writer_free(&desks[i].writer);
    }
    free(desks);
    vector_free(&shards);
}

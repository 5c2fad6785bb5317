#include "stages/encode/shards.h"

// In the weights of a listing. The largest shard is about a megabyte of text, which stays in the cache.
enum { WANTED_SHARDS = 128, LIGHTEST_SHARD = 256, HEAVIEST_SHARD = 16384 };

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

void sink_put(struct sink *sink, struct bytes bytes)
{
    sink->size += bytes.size;
    if (sink->file)
        output_file_put(sink->file, bytes);
    if (sink->memory)
        buffer_put(sink->memory, bytes.data, bytes.size);
}

void shards_write_text(const struct listing *listing, text_syntax *syntax, bool mark_flat, int threads,
                       struct sink *sink)
{
    shard_vector shards = shards_plan(listing);
#pragma omp parallel num_threads(threads) if (shards.count > 1)
    {
        struct text_writer writer = text_writer_create(listing);
        writer.mark_flat = mark_flat;
        struct buffer text = {0};
#pragma omp for schedule(dynamic) ordered
        for (size_t i = 0; i < shards.count; i++) {
            text.count = 0;
            for (size_t position = shards.items[i].begin; position < shards.items[i].end; position++) {
                listing_prefetch(listing, position);
                syntax(&writer, position, &text);
            }
#pragma omp ordered
            sink_put(sink, buffer_bytes(&text));
        }
        buffer_free(&text);
        text_writer_free(&writer);
    }
    vector_free(&shards);
}

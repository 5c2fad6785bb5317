#include "stages/heap/printing.h"

#include "formats/memprof/yaml.h"

// A few hundred kilobytes of text.
enum { SITES_IN_SHARD = 256 };

static shard_vector plan_shards(const struct function_sites *sites, size_t function_count)
{
    shard_vector shards = {0};
    for (size_t begin = 0, end = 1; end <= function_count; end++) {
        size_t site_count = sites->allocations.starts[end] - sites->allocations.starts[begin] +
                            sites->calls.starts[end] - sites->calls.starts[begin];
        if (site_count >= SITES_IN_SHARD || end == function_count) {
            vector_push(&shards, (struct shard){begin, end});
            begin = end;
        }
    }
    return shards;
}

static void print_records(const struct heap_profile *profile, uint32_t schema, int threads, struct sink *sink)
{
    struct yaml_writer writer = yaml_writer_create(profile, schema);
    shard_vector shards = plan_shards(&writer.sites, profile->functions.count);
#pragma omp parallel num_threads(threads) if (shards.count > 1)
    {
        struct buffer text = {0};
#pragma omp for schedule(dynamic) ordered
        for (size_t i = 0; i < shards.count; i++) {
            text.count = 0;
            for (size_t function = shards.items[i].begin; function < shards.items[i].end; function++)
                heap_yaml_put_record(&writer, (uint32_t)function, &text);
#pragma omp ordered
            sink_put(sink, buffer_bytes(&text));
        }
        buffer_free(&text);
    }
    vector_free(&shards);
    yaml_writer_free(&writer);
}

void heap_profile_print(const struct heap_profile *profile, uint32_t schema, int threads, struct sink *sink)
{
    struct buffer text = {0};
    heap_yaml_put_start(profile, &text);
    sink_put(sink, buffer_bytes(&text));
    print_records(profile, schema, threads, sink);
    text.count = 0;
    heap_yaml_put_end(profile, &text);
    sink_put(sink, buffer_bytes(&text));
    buffer_free(&text);
}

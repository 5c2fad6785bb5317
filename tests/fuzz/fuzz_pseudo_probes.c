// The input is read as either section. The wanted trees are those with the GUID that it starts with.
#include <assert.h>

#include "formats/binary/pseudo_probes.h"

static void decode_trees(const struct probe_forest *forest)
{
    struct probe_frame *frames = allocate_zeroed(struct probe_frame, forest->frame_count);
    struct probe *probes = allocate_zeroed(struct probe, forest->probe_count);
    for (size_t i = 0; i < forest->trees.count; i++)
        probe_forest_decode(forest, &forest->trees.items[i], frames, probes);
    for (size_t i = 0; i < forest->probe_count; i++)
        assert(i - probes[i].frame->first_probe < probes[i].frame->probe_count);
    free(frames);
    free(probes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes section = {data, size};
    struct error error;
    struct probe_descriptors descriptors = {0};
    probe_descriptors_read(&descriptors, section, &error);
    map_free(&descriptors.by_guid);

    struct cursor start = cursor_over(section);
    uint64_t guid = cursor_u64(&start);
    struct probe_forest forest = {0};
    map_insert(&forest.wanted, &guid);
    map_insert(&forest.symbol_addresses, &guid);
    if (probe_forest_scan(&forest, section, &error))
        decode_trees(&forest);
    probe_forest_free(&forest);
    return 0;
}

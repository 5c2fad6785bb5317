#include "base/map.h"

enum { FIRST_SLOT_COUNT = 16, SPARSE_SLOTS_PER_ENTRY = 16 };

void map_core_grow(struct map_core *map, size_t entry_size)
{
    size_t slot_count = MAX(map->slot_count * 2, FIRST_SLOT_COUNT);
    if (slot_count / 2 >= MAP_ABSENT)
        memory_exhausted();
    struct map_slot *slots = allocate_zeroed(struct map_slot, slot_count);
    for (size_t i = 0; i < map->slot_count; i++) {
        if (!map->slots[i].entry_plus_one)
            continue;
        size_t at = map->slots[i].hash & (slot_count - 1);
        while (slots[at].entry_plus_one)
            at = (at + 1) & (slot_count - 1);
        slots[at] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    map->entries = memory_resize(map->entries, slot_count / 2, entry_size);
}

void map_core_clear(struct map_core *map)
{
    if (!map->count)
        return;
    // One large use must not make every later clearing slow.
    if (map->slot_count > (map->count + FIRST_SLOT_COUNT) * SPARSE_SLOTS_PER_ENTRY) {
        map_core_free(map);
        return;
    }
    memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->count = 0;
}

void map_core_free(struct map_core *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct map_core){0};
}

// Typed hash maps that keep their entries in one array, in order of insertion, so that an entry's index is a dense id.
// Keys are compared and hashed as bytes: a key type must have no padding. All zeros is an empty map.
//
//     MAP(uint64_t, uint32_t) sizes = {0};
//     *map_value(&sizes, &address) += size;
//     for (size_t i = 0; i < sizes.count; i++) use(sizes.entries[i].key, sizes.entries[i].value);
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

#define MAP_ABSENT UINT32_MAX

struct map_slot {
    uint32_t hash;
    uint32_t entry_plus_one;
};

struct map_core {
    void *entries;
    size_t count;
    struct map_slot *slots;
    size_t slot_count; // Zero or a power of two.
};

#define MAP(key_type, value_type) \
    union {                       \
        struct map_core core;     \
        struct {                  \
            struct {              \
                key_type key;     \
                value_type value; \
            } *entries;           \
            size_t count;         \
        };                        \
    }

void map_core_grow(struct map_core *map, size_t entry_size);
void map_core_clear(struct map_core *map);
void map_core_free(struct map_core *map);

// Inlined into each use, so that the sizes are constants.
#define MAP_INLINE static inline __attribute__((always_inline))

MAP_INLINE uint32_t map_hash(const void *key, size_t key_size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < key_size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)key + at, MIN(key_size - at, sizeof word));
        hash = mix_bits(hash + word);
    }
    return (uint32_t)hash;
}

// The slot that holds the key, or the empty one where it belongs.
MAP_INLINE struct map_slot *map_core_probe(const struct map_core *map, const void *key, size_t key_size,
                                           size_t entry_size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->entry_plus_one)
            return slot;
        const uint8_t *entry = (const uint8_t *)map->entries + (slot->entry_plus_one - 1) * entry_size;
        if (slot->hash == hash && memcmp(entry, key, key_size) == 0)
            return slot;
    }
}

MAP_INLINE uint32_t map_core_find(const struct map_core *map, const void *key, size_t key_size, size_t entry_size)
{
    if (!map->count)
        return MAP_ABSENT;
    return map_core_probe(map, key, key_size, entry_size, map_hash(key, key_size))->entry_plus_one - 1;
}

MAP_INLINE uint32_t map_core_insert(struct map_core *map, const void *key, size_t key_size, size_t entry_size)
{
    if (map->count == map->slot_count / 2)
        map_core_grow(map, entry_size);
    uint32_t hash = map_hash(key, key_size);
    struct map_slot *slot = map_core_probe(map, key, key_size, entry_size, hash);
    if (!slot->entry_plus_one) {
        uint8_t *entry = (uint8_t *)map->entries + map->count * entry_size;
        memcpy(entry, key, key_size);
        memset(entry + key_size, 0, entry_size - key_size);
        *slot = (struct map_slot){hash, (uint32_t)++map->count};
    }
    return slot->entry_plus_one - 1;
}

MAP_INLINE void *map_core_value(struct map_core *map, const void *key, size_t key_size, size_t entry_size,
                                size_t value_offset)
{
    size_t index = map_core_insert(map, key, key_size, entry_size);
    return (uint8_t *)map->entries + index * entry_size + value_offset;
}

// The comparison makes the compiler check the key's type.
#define MAP_ARGUMENTS(map, key_pointer)                                                               \
    &(map)->core, ((void)sizeof((key_pointer) == &(map)->entries->key), (const void *)(key_pointer)), \
        sizeof(map)->entries->key, sizeof *(map)->entries

// The index of the key's entry, or MAP_ABSENT.
#define map_find(map, key_pointer) map_core_find(MAP_ARGUMENTS(map, key_pointer))
// The index of the key's entry. A new entry goes last, with a zeroed value, and may move `entries`.
#define map_insert(map, key_pointer) map_core_insert(MAP_ARGUMENTS(map, key_pointer))
// As map_insert, but yields a pointer to the value, good until the next insertion.
#define map_value(map, key_pointer)                                                       \
    ((__typeof__((map)->entries->value) *)map_core_value(MAP_ARGUMENTS(map, key_pointer), \
                                                         offsetof(__typeof__(*(map)->entries), value)))
#define map_clear(map) map_core_clear(&(map)->core)
#define map_free(map) map_core_free(&(map)->core)

#include "base/names.h"

#include <inttypes.h>
#include <md5.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/map.h"

enum { SHARD_COUNT = 64, LONGEST_DECIMAL = 21 };

// Names with one key are chained, so that a collision of hashes stays harmless.
struct chained_name {
    struct chained_name *next;
    struct name *name;
};

struct shard {
    pthread_mutex_t lock;
    MAP(uint64_t, struct chained_name) chains;
    struct arena arena;
};

struct name_pool {
    struct shard shards[SHARD_COUNT];
    _Atomic uint32_t size;
};

struct name_pool *name_pool_create(void)
{
    struct name_pool *pool = allocate_zeroed(struct name_pool, 1);
    for (size_t i = 0; i < SHARD_COUNT; i++)
        pthread_mutex_init(&pool->shards[i].lock, NULL);
    return pool;
}

void name_pool_destroy(struct name_pool *pool)
{
    for (size_t i = 0; pool && i < SHARD_COUNT; i++) {
        pthread_mutex_destroy(&pool->shards[i].lock);
        map_free(&pool->shards[i].chains);
        arena_free(&pool->shards[i].arena);
    }
    free(pool);
}

uint32_t name_pool_size(const struct name_pool *pool)
{
    return pool->size;
}

uint64_t name_guid(const char *text, size_t length)
{
    MD5_CTX state;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&state);
    MD5Update(&state, (const uint8_t *)text, length);
    MD5Final(digest, &state);
    uint64_t guid = 0;
    memcpy(&guid, digest, sizeof guid);
    return guid;
}

// `hash` is null for a name that has a text of its own.
static const struct name *intern(struct name_pool *pool, const char *text, size_t length, const uint64_t *hash)
{
    uint64_t key = XXH3_64bits(text, length);
    struct shard *shard = &pool->shards[key % SHARD_COUNT];
    pthread_mutex_lock(&shard->lock);
    struct chained_name *link = map_value(&shard->chains, &key);
    while (link->name && (link->name->is_hash != (hash != NULL) || link->name->length != length ||
                          memcmp(link->name->text, text, length) != 0)) {
        if (!link->next)
            link->next = arena_zeroed(&shard->arena, struct chained_name, 1);
        link = link->next;
    }
    struct name *name = link->name;
    if (!name) {
        name = link->name = arena_take(&shard->arena, sizeof *name + length + 1);
        name->guid = hash ? *hash : name_guid(text, length);
        name->id = atomic_fetch_add(&pool->size, 1);
        name->length = (uint32_t)length;
        name->is_hash = hash != NULL;
        memcpy(name->text, text, length);
        name->text[length] = 0;
    }
    pthread_mutex_unlock(&shard->lock);
    return name;
}

const struct name *name_intern(struct name_pool *pool, const char *text, size_t length)
{
    return intern(pool, text, length, NULL);
}

const struct name *name_intern_hash(struct name_pool *pool, uint64_t guid)
{
    char text[LONGEST_DECIMAL];
    int length = snprintf(text, sizeof text, "%" PRIu64, guid);
    return intern(pool, text, (size_t)length, &guid);
}

// Most names that are asked for are there already, and finding one takes no lock: slots are only ever filled, and a
// table that is outgrown stays in place for those who still search it.
#include "base/names.h"

#include <md5.h>
#include <pthread.h>
#include <stdatomic.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/numbers.h"

enum { SHARD_BITS = 6, SHARD_COUNT = 1 << SHARD_BITS, FIRST_SLOT_COUNT = 8, SLAB_SIZE = 4096, BATCH = 16 };

struct slot {
    uint64_t key; // Set before the name.
    const struct name *_Atomic name;
};

struct table {
    size_t mask;
    struct slot slots[];
};

struct shard {
    pthread_mutex_t lock;
    size_t count;
    uint8_t *room;
    size_t room_left;
};

struct name_pool {
    struct table *_Atomic tables[SHARD_COUNT];
    struct shard shards[SHARD_COUNT];
    pthread_mutex_t arena_lock;
    struct arena arena;
    _Atomic uint32_t size;
};

// The key of a hash is the hash.
struct query {
    uint64_t key;
    struct bytes text;
    bool is_hash;
};

static void *take_from_arena(struct name_pool *pool, size_t size)
{
    pthread_mutex_lock(&pool->arena_lock);
    void *taken = arena_take(&pool->arena, size);
    pthread_mutex_unlock(&pool->arena_lock);
    return taken;
}

static struct table *table_create(struct name_pool *pool, size_t slot_count)
{
    struct table *table = take_from_arena(pool, sizeof *table + slot_count * sizeof *table->slots);
    table->mask = slot_count - 1;
    memset(table->slots, 0, slot_count * sizeof *table->slots);
    return table;
}

struct name_pool *name_pool_create(void)
{
    struct name_pool *pool = allocate_zeroed(struct name_pool, 1);
    pthread_mutex_init(&pool->arena_lock, NULL);
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        pthread_mutex_init(&pool->shards[i].lock, NULL);
        pool->tables[i] = table_create(pool, FIRST_SLOT_COUNT);
    }
    return pool;
}

void name_pool_destroy(struct name_pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        pthread_mutex_destroy(&pool->shards[i].lock);
    pthread_mutex_destroy(&pool->arena_lock);
    arena_free(&pool->arena);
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

static inline struct table *table_of(const struct name_pool *pool, uint64_t key)
{
    return pool->tables[mix_bits(key) % SHARD_COUNT];
}

static inline struct slot *slot_at(struct table *table, uint64_t key, size_t step)
{
    return &table->slots[((mix_bits(key) >> SHARD_BITS) + step) & table->mask];
}

static inline const struct name *find(const struct name_pool *pool, struct query query)
{
    struct table *table = table_of(pool, query.key);
    for (size_t step = 0;; step++) {
        const struct slot *slot = slot_at(table, query.key, step);
        const struct name *name = slot->name;
        if (!name || (slot->key == query.key && name->is_hash == query.is_hash &&
                      (query.is_hash || bytes_equal(name_bytes(name), query.text))))
            return name;
    }
}

static void table_put(struct table *table, uint64_t key, const struct name *name)
{
    struct slot *slot = slot_at(table, key, 0);
    for (size_t step = 1; slot->name; step++)
        slot = slot_at(table, key, step);
    slot->key = key;
    atomic_store_explicit(&slot->name, name, memory_order_release);
}

static struct table *table_doubled(struct name_pool *pool, const struct table *table)
{
    struct table *larger = table_create(pool, 2 * (table->mask + 1));
    for (size_t i = 0; i <= table->mask; i++)
        if (table->slots[i].name)
            table_put(larger, table->slots[i].key, table->slots[i].name);
    return larger;
}

static struct name *take_room(struct name_pool *pool, struct shard *shard, size_t length)
{
    size_t size = roundup(offsetof(struct name, text) + length + 1, (size_t)ARENA_ALIGNMENT);
    if (size > shard->room_left) {
        shard->room_left = MAX(size, MIN(size * shard->count, SLAB_SIZE));
        shard->room = take_from_arena(pool, shard->room_left);
    }
    shard->room += size;
    shard->room_left -= size;
    return (struct name *)(shard->room - size);
}

static const struct name *add(struct name_pool *pool, struct query query, uint64_t guid)
{
    size_t index = mix_bits(query.key) % SHARD_COUNT;
    struct shard *shard = &pool->shards[index];
    pthread_mutex_lock(&shard->lock);
    const struct name *found = find(pool, query);
    if (!found) {
        struct name *name = take_room(pool, shard, query.text.size);
        name->guid = guid;
        name->id = atomic_fetch_add(&pool->size, 1);
        name->length = (uint32_t)query.text.size;
        name->is_hash = query.is_hash;
        memcpy(name->text, query.text.data, query.text.size);
        name->text[query.text.size] = 0;
        if (++shard->count > pool->tables[index]->mask / 3 * 2)
            pool->tables[index] = table_doubled(pool, pool->tables[index]);
        table_put(pool->tables[index], query.key, name);
        found = name;
    }
    pthread_mutex_unlock(&shard->lock);
    return found;
}

static inline struct query query_for(struct bytes text)
{
    return (struct query){.key = XXH3_64bits(text.data, text.size), .text = text};
}

static inline const struct name *intern(struct name_pool *pool, struct query query)
{
    const struct name *name = find(pool, query);
    return name ? name : add(pool, query, name_guid((const char *)query.text.data, query.text.size));
}

const struct name *name_intern(struct name_pool *pool, const char *text, size_t length)
{
    return intern(pool, query_for((struct bytes){(const uint8_t *)text, length}));
}

void names_intern(struct name_pool *pool, const struct name_request *requests, size_t count)
{
    for (size_t length = 0; (length = MIN(count, BATCH)) > 0; requests += length, count -= length) {
        struct query queries[BATCH];
        const struct slot *slots[BATCH];
        for (size_t i = 0; i < length; i++) {
            queries[i] = query_for(requests[i].text);
            slots[i] = slot_at(table_of(pool, queries[i].key), queries[i].key, 0);
            __builtin_prefetch(slots[i]);
        }
        for (size_t i = 0; i < length; i++)
            name_prefetch(slots[i]->name);
        for (size_t i = 0; i < length; i++)
            *requests[i].name = intern(pool, queries[i]);
    }
}

const struct name *name_intern_hash(struct name_pool *pool, uint64_t guid)
{
    struct query query = {.key = guid, .is_hash = true};
    const struct name *name = find(pool, query);
    if (name)
        return name;
    uint8_t digits[DECIMAL_LONGEST];
    query.text = (struct bytes){digits, (size_t)(write_decimal(digits, guid) - digits)};
    return add(pool, query, guid);
}

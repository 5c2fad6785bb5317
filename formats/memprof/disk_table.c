#include "formats/memprof/disk_table.h"

struct table_reader table_open(struct bytes file, uint64_t items_offset, uint64_t index_offset, bool has_key_sizes)
{
    struct table_reader table = {.items = cursor_from(file, items_offset), .has_key_sizes = has_key_sizes};
    struct cursor index = cursor_from(file, index_offset);
    uint64_t bucket_count = cursor_u64(&index);
    table.items_left = cursor_u64(&index);
    cursor_check_count(&index, bucket_count, sizeof(uint64_t));
    if (index.overrun)
        cursor_fail(&table.items);
    return table;
}

bool table_next(struct table_reader *table, uint64_t *key, struct cursor *data)
{
    struct cursor *items = &table->items;
    if (!table->items_left)
        return false;
    if (!table->left_in_bucket)
        table->left_in_bucket = cursor_u16(items);
    uint64_t hash = cursor_u64(items);
    uint64_t key_size = table->has_key_sizes ? cursor_u64(items) : sizeof *key;
    uint64_t data_size = cursor_u64(items);
    *key = cursor_u64(items);
    *data = cursor_split(items, data_size);
    if (!table->left_in_bucket || key_size != sizeof *key || hash != *key)
        cursor_fail(items);
    table->left_in_bucket--;
    table->items_left--;
    return !items->overrun;
}

struct bucket {
    uint64_t offset; // Zero until it is written.
    uint32_t first, count;
};

// LLVM's number, except that a table that a compiler can scan in microseconds has one bucket, and so keeps its order.
static size_t bucket_count_for(size_t item_count)
{
    enum { MOST_IN_SINGLE_BUCKET = 1024 };
    size_t count = 1;
    while (item_count > MOST_IN_SINGLE_BUCKET && count <= item_count * 4 / 3)
        count *= 2;
    return count;
}

static void write_item(const struct table_source *source, uint32_t item, struct buffer *file)
{
    buffer_put_u64(file, source->keys[item]);
    if (source->has_key_sizes)
        buffer_put_u64(file, sizeof *source->keys);
    size_t size_offset = file->count;
    buffer_put_u64(file, 0);
    buffer_put_u64(file, source->keys[item]);
    size_t start = file->count;
    source->put_data(source->context, item, file);
    patch_u64(file, size_offset, file->count - start);
}

static uint64_t write_index(const struct bucket *buckets, size_t bucket_count, size_t item_count, struct buffer *file)
{
    buffer_put_repeated(file, 0, -file->count % sizeof(uint64_t));
    uint64_t offset = file->count;
    buffer_put_u64(file, bucket_count);
    buffer_put_u64(file, item_count);
    for (size_t i = 0; i < bucket_count; i++)
        buffer_put_u64(file, buckets[i].offset);
    return offset;
}

uint64_t table_write(const struct table_source *source, struct buffer *file)
{
    size_t bucket_count = bucket_count_for(source->count);
    struct bucket *buckets = allocate_zeroed(struct bucket, bucket_count);
    uint32_t *next_in_bucket = allocate(uint32_t, source->count);
    bool fits = true;
    for (size_t item = source->count; item-- > 0;) {
        struct bucket *bucket = &buckets[source->keys[item] & (bucket_count - 1)];
        next_in_bucket[item] = bucket->first;
        bucket->first = (uint32_t)item;
        fits &= ++bucket->count <= UINT16_MAX;
    }
    for (size_t i = 0; fits && i < source->count; i++) {
        struct bucket *bucket = &buckets[source->keys[i] & (bucket_count - 1)];
        if (bucket->offset)
            continue;
        bucket->offset = file->count;
        buffer_put_u16(file, (uint16_t)bucket->count);
        for (uint32_t item = bucket->first, left = bucket->count; left; left--, item = next_in_bucket[item])
            write_item(source, item, file);
    }
    uint64_t index_offset = fits ? write_index(buckets, bucket_count, source->count, file) : 0;
    free(next_in_bucket);
    free(buckets);
    return index_offset;
}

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

struct table_writer {
    const struct table_source *source;
    struct buffer *file;
    struct bucket *buckets;
    size_t bucket_count;
    uint32_t *next_in_bucket; // For each item.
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

static struct bucket *bucket_of(const struct table_writer *writer, size_t item)
{
    return &writer->buckets[writer->source->keys[item] & (writer->bucket_count - 1)];
}

// False if one gets too many.
static bool fill_buckets(const struct table_writer *writer)
{
    for (size_t item = writer->source->count; item-- > 0;) {
        struct bucket *bucket = bucket_of(writer, item);
        writer->next_in_bucket[item] = bucket->first;
        bucket->first = (uint32_t)item;
        if (++bucket->count > UINT16_MAX)
            return false;
    }
    return true;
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
    uint64_t size = file->count - start;
    memcpy(file->items + size_offset, &size, sizeof size);
}

// `count` items of one bucket, from `first` on. The index points only to a whole bucket.
static void write_group(const struct table_writer *writer, uint32_t first, uint32_t count)
{
    struct bucket *bucket = bucket_of(writer, first);
    if (count == bucket->count)
        bucket->offset = writer->file->count;
    buffer_put_u16(writer->file, (uint16_t)count);
    for (uint32_t item = first; count; count--, item = writer->next_in_bucket[item])
        write_item(writer->source, item, writer->file);
}

// A reader that goes through the items stops once it has met their number, and one that looks a key up starts at the
// index. So a bucket whose items do not follow each other can stand here in pieces, and later once more as a whole.
static void write_in_order(const struct table_writer *writer)
{
    size_t count = writer->source->count;
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && bucket_of(writer, end) == bucket_of(writer, first))
            end++;
        write_group(writer, first, end - first);
    }
}

static void write_missing_buckets(const struct table_writer *writer)
{
    for (size_t item = 0; item < writer->source->count; item++) {
        const struct bucket *bucket = bucket_of(writer, item);
        if (!bucket->offset)
            write_group(writer, bucket->first, bucket->count);
    }
}

static uint64_t write_index(const struct table_writer *writer)
{
    struct buffer *file = writer->file;
    buffer_put_repeated(file, 0, -file->count % sizeof(uint64_t));
    uint64_t offset = file->count;
    buffer_put_u64(file, writer->bucket_count);
    buffer_put_u64(file, writer->source->count);
    for (size_t i = 0; i < writer->bucket_count; i++)
        buffer_put_u64(file, writer->buckets[i].offset);
    return offset;
}

uint64_t table_write(const struct table_source *source, struct buffer *file)
{
    struct table_writer writer = {.source = source, .file = file, .bucket_count = bucket_count_for(source->count)};
    writer.buckets = allocate_zeroed(struct bucket, writer.bucket_count);
    writer.next_in_bucket = allocate(uint32_t, source->count);
    uint64_t index_offset = 0;
    if (fill_buckets(&writer)) {
        if (source->keeps_order)
            write_in_order(&writer);
        write_missing_buckets(&writer);
        index_offset = write_index(&writer);
    }
    free(writer.next_in_bucket);
    free(writer.buckets);
    return index_offset;
}

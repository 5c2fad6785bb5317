#include "formats/memprof/raw.h"

#include <inttypes.h>

#include "base/map.h"

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 5, HEADER_SIZE = 48, SEGMENT_SIZE = 64, BUILD_ID_ROOM = 32 };

// The runtime records up to 255. Any number of blocks may name one stack, so without a limit work could be quadratic.
enum { DEEPEST_STACK = 1024 };

struct raw_stack {
    uint64_t id;
    struct bytes addresses;
};

struct raw_stacks {
    VECTOR(struct raw_stack) listed;
    MAP(uint64_t, struct bytes) by_id; // Filled on demand: the runtime lists stacks and blocks in one order.
};

static bool damaged(struct error *error, const char *part)
{
    return fail(error, "the raw dump is damaged in its %s", part);
}

static bool read_segments(struct raw_dump *dump, struct cursor part, struct error *error)
{
    for (size_t left = cursor_check_count(&part, cursor_u64(&part), SEGMENT_SIZE); left; left--) {
        struct raw_segment segment = {.start = cursor_u64(&part)};
        segment.end = cursor_u64(&part);
        segment.load_bias = cursor_u64(&part);
        uint64_t id_size = cursor_u64(&part);
        if (id_size > BUILD_ID_ROOM)
            return damaged(error, "segments");
        segment.build_id = (struct bytes){cursor_bytes(&part, BUILD_ID_ROOM).data, id_size};
        vector_push(&dump->segments, segment);
    }
    return !part.overrun || damaged(error, "segments");
}

static bool read_stacks(struct raw_stacks *stacks, struct cursor part, struct error *error)
{
    for (uint64_t left = cursor_u64(&part); left && !part.overrun; left--) {
        uint64_t id = cursor_u64(&part);
        size_t depth = cursor_check_count(&part, cursor_u64(&part), sizeof(uint64_t));
        if (depth > DEEPEST_STACK)
            return fail(error, "a call stack has %zu addresses, more than the limit of %d", depth, DEEPEST_STACK);
        vector_push(&stacks->listed, (struct raw_stack){id, cursor_bytes(&part, depth * sizeof(uint64_t))});
    }
    return !part.overrun || damaged(error, "call stacks");
}

static const struct bytes *find_stack(struct raw_stacks *stacks, uint64_t id, size_t likely_position)
{
    if (likely_position < stacks->listed.count && stacks->listed.items[likely_position].id == id)
        return &stacks->listed.items[likely_position].addresses;
    if (!stacks->by_id.count)
        for (size_t i = 0; i < stacks->listed.count; i++)
            *map_value(&stacks->by_id, &stacks->listed.items[i].id) = stacks->listed.items[i].addresses;
    uint32_t known = map_find(&stacks->by_id, &id);
    return known == MAP_ABSENT ? NULL : &stacks->by_id.entries[known].value;
}

static bool read_blocks(struct raw_dump *dump, struct cursor part, uint64_t version, struct raw_stacks *stacks,
                        struct error *error)
{
    size_t cell_size = version == OLDEST_VERSION ? sizeof(uint64_t) : sizeof(uint16_t);
    vector_reserve(&dump->allocations, stacks->listed.count);
    for (uint64_t left = cursor_u64(&part); left && !part.overrun; left--) {
        uint64_t id = cursor_u64(&part);
        struct bytes block = cursor_bytes(&part, BLOCK_SIZE);
        struct cursor histogram_size = cursor_from(block, block_fields[BLOCK_HISTOGRAM_SIZE].offset);
        cursor_skip(&part, cursor_u32(&histogram_size) * cell_size);
        const struct bytes *stack = find_stack(stacks, id, dump->allocations.count);
        if (!stack)
            cursor_fail(&part);
        else
            vector_push(&dump->allocations, (struct raw_allocation){*stack, block.data});
    }
    return !part.overrun || damaged(error, "allocations");
}

bool raw_dump_read(struct raw_dump *dump, struct cursor *file, struct error *error)
{
    struct cursor header = *file;
    if (cursor_u64(&header) != RAW_MEMPROF_MAGIC)
        return fail(error, "%zu bytes that are no raw dump follow the last one", file->left);
    uint64_t version = cursor_u64(&header);
    if (!header.overrun && (version < OLDEST_VERSION || version > NEWEST_VERSION))
        return fail(error, "version %" PRIu64 " of raw dumps is not supported, only 4 and 5", version);
    struct bytes whole = cursor_bytes(file, cursor_u64(&header));
    if (whole.size < HEADER_SIZE)
        return fail(error, "the raw dump is cut short");
    struct cursor segments = cursor_from(whole, cursor_u64(&header));
    struct cursor blocks = cursor_from(whole, cursor_u64(&header));
    struct raw_stacks stacks = {0};
    bool succeeded = read_segments(dump, segments, error) &&
                     read_stacks(&stacks, cursor_from(whole, cursor_u64(&header)), error) &&
                     read_blocks(dump, blocks, version, &stacks, error);
    vector_free(&stacks.listed);
    map_free(&stacks.by_id);
    return succeeded;
}

void raw_dump_free(struct raw_dump *dump)
{
    vector_free(&dump->segments);
    vector_free(&dump->allocations);
}

void raw_block_read(const struct raw_allocation *allocation, struct heap_block *block)
{
    // The histogram's pointer, which is last, is an address in a process that has ended.
    enum { KEPT_SIZE = BLOCK_SIZE - sizeof(uint64_t) };
    block->schema = SCHEMA_FULL;
    memcpy(block->packed, allocation->packed_block, KEPT_SIZE);
    memset(block->packed + KEPT_SIZE, 0, BLOCK_SIZE - KEPT_SIZE);
}

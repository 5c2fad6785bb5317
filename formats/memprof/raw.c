#include "formats/memprof/raw.h"

#include <inttypes.h>

#include "base/map.h"

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 5, HEADER_SIZE = 48, SEGMENT_SIZE = 64, BUILD_ID_ROOM = 32 };

// The runtime records up to 255. Any number of blocks may name one stack, so without a limit work could be quadratic.
enum { DEEPEST_STACK = 1024 };

typedef MAP(uint64_t, struct bytes) stacks_by_id;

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

static bool read_stacks(stacks_by_id *stacks, struct cursor part, struct error *error)
{
    for (uint64_t left = cursor_u64(&part); left && !part.overrun; left--) {
        uint64_t id = cursor_u64(&part);
        size_t depth = cursor_check_count(&part, cursor_u64(&part), sizeof(uint64_t));
        if (depth > DEEPEST_STACK)
            return fail(error, "a call stack has %zu addresses, more than the limit of %d", depth, DEEPEST_STACK);
        *map_value(stacks, &id) = cursor_bytes(&part, depth * sizeof(uint64_t));
    }
    return !part.overrun || damaged(error, "call stacks");
}

static bool read_blocks(struct raw_dump *dump, struct cursor part, uint64_t version, const stacks_by_id *stacks,
                        struct error *error)
{
    size_t cell_size = version == OLDEST_VERSION ? sizeof(uint64_t) : sizeof(uint16_t);
    for (uint64_t left = cursor_u64(&part); left && !part.overrun; left--) {
        uint64_t id = cursor_u64(&part);
        struct bytes block = cursor_bytes(&part, BLOCK_SIZE);
        struct cursor histogram_size = cursor_from(block, block_fields[BLOCK_HISTOGRAM_SIZE].offset);
        cursor_skip(&part, cursor_u32(&histogram_size) * cell_size);
        uint32_t stack = map_find(stacks, &id);
        if (stack == MAP_ABSENT)
            cursor_fail(&part);
        else
            vector_push(&dump->allocations, (struct raw_allocation){stacks->entries[stack].value, block.data});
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
    stacks_by_id stacks = {0};
    bool succeeded = read_segments(dump, segments, error) &&
                     read_stacks(&stacks, cursor_from(whole, cursor_u64(&header)), error) &&
                     read_blocks(dump, blocks, version, &stacks, error);
    map_free(&stacks);
    return succeeded;
}

void raw_dump_free(struct raw_dump *dump)
{
    vector_free(&dump->segments);
    vector_free(&dump->allocations);
}

struct heap_block raw_block(const struct raw_allocation *allocation)
{
    struct heap_block block = {.schema = SCHEMA_FULL};
    memcpy(block.packed, allocation->packed_block, sizeof block.packed);
    block_set(&block, BLOCK_HISTOGRAM_POINTER, 0); // An address in a process that has ended.
    return block;
}

#include "formats/memprof/data_section.h"
#include "formats/memprof/disk_table.h"
#include "formats/memprof/indexed.h"

// LLVM 22 writes 13, with the same layout, but LLVM 19 would refuse that.
enum { CONTAINER_VERSION = 12 };

// The words of the container's header that hold offsets.
enum { AT_COUNTERS = 4, AT_MEMPROF, AT_BINARY_IDS, AT_TEMPORAL_TRACES, AT_VTABLE_NAMES, HEADER_WORDS };

struct writer {
    const struct heap_profile *profile;
    enum memprof_version version;
    uint32_t schema;
    struct function_sites sites;
    VECTOR(uint32_t) used_stacks; // Those that sites have.
    uint32_t *stack_keys;         // How records refer to each of those; at the stack's id plus one.
};

static uint32_t *stack_key(const struct writer *writer, uint32_t stack)
{
    return &writer->stack_keys[(uint32_t)(stack + 1)];
}

// Numbers them from 1, which makes the keys of version 2. In the order of their ids, the trie is read in one sweep.
static void find_used_stacks(struct writer *writer)
{
    const struct heap_profile *profile = writer->profile;
    writer->stack_keys = allocate_zeroed(uint32_t, profile->stacks.count + 1);
    for (size_t i = 0; i < profile->allocations.count; i++)
        *stack_key(writer, profile->allocations.items[i].stack) = 1;
    for (size_t i = 0; i < profile->calls.count; i++)
        *stack_key(writer, profile->calls.items[i].stack) = 1;
    for (size_t i = 0; i <= profile->stacks.count; i++) {
        if (writer->stack_keys[i]) {
            vector_push(&writer->used_stacks, (uint32_t)i - 1);
            writer->stack_keys[i] = (uint32_t)writer->used_stacks.count;
        }
    }
}

// A function's sites lie anywhere. `position` is in the order of the groups. GCC drops a call that only prefetches.
static inline __attribute__((always_inline)) void prefetch_allocations(const struct writer *writer, size_t position)
{
    enum { KEY_AHEAD = 6, SITE_AHEAD = 12 };
    const struct allocation_site *sites = writer->profile->allocations.items;
    const uint32_t *order = writer->sites.allocations.sites;
    if (position + SITE_AHEAD >= writer->profile->allocations.count)
        return;
    for (size_t offset = 0; offset < sizeof *sites; offset += CACHE_LINE)
        __builtin_prefetch((const char *)&sites[order[position + SITE_AHEAD]] + offset);
    __builtin_prefetch(stack_key(writer, sites[order[position + KEY_AHEAD]].stack));
}

static void put_stack_key(const struct writer *writer, uint32_t stack, struct buffer *file)
{
    if (writer->version == MEMPROF_WITH_TABLES)
        buffer_put_u64(file, *stack_key(writer, stack));
    else
        buffer_put_u32(file, *stack_key(writer, stack));
}

static void put_record(const void *context, uint32_t function, struct buffer *file)
{
    const struct writer *writer = context;
    const struct site_groups *group = &writer->sites.allocations;
    buffer_put_u64(file, group->starts[function + 1] - group->starts[function]);
    for (uint32_t i = group->starts[function]; i < group->starts[function + 1]; i++) {
        const struct allocation_site *site = &writer->profile->allocations.items[group->sites[i]];
        prefetch_allocations(writer, i);
        put_stack_key(writer, site->stack, file);
        FOR_EACH_FIELD (id, writer->schema) {
            // A fixed size is faster to copy; a narrow field then gives the rest back.
            buffer_put_u64(file, block_get(&site->block, id));
            file->count -= sizeof(uint64_t) - block_fields[id].size;
        }
    }
    group = &writer->sites.calls;
    buffer_put_u64(file, group->starts[function + 1] - group->starts[function]);
    for (uint32_t i = group->starts[function]; i < group->starts[function + 1]; i++) {
        const struct call_site *site = &writer->profile->calls.items[group->sites[i]];
        put_stack_key(writer, site->stack, file);
        if (writer->version >= MEMPROF_WITH_CALLEES) {
            buffer_put_u64(file, site->callees.count);
            buffer_put(file, site->callees.items, site->callees.count * sizeof *site->callees.items);
        }
    }
}

static uint64_t write_records(const struct writer *writer, struct buffer *file)
{
    size_t count = writer->profile->functions.count;
    uint64_t *guids = allocate(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        guids[i] = writer->profile->functions.entries[i].key;
    struct table_source records = {.keys = guids,
                                   .count = count,
                                   .has_key_sizes = true,
                                   .put_data = put_record,
                                   .context = writer,
                                   .keeps_order = writer->profile->is_finished};
    uint64_t index = table_write(&records, file);
    free(guids);
    return index;
}

static void put_frame(const void *context, uint32_t id, struct buffer *file)
{
    const struct writer *writer = context;
    const struct heap_frame *frame = &writer->profile->frames.entries[id].key;
    buffer_put_u64(file, frame->function);
    buffer_put_u32(file, frame->line_offset);
    buffer_put_u32(file, frame->column);
    buffer_put_u8(file, (uint8_t)frame->is_inline);
}

static void put_stack(const void *context, uint32_t item, struct buffer *file)
{
    const struct writer *writer = context;
    uint32_t stack = writer->used_stacks.items[item];
    for (; stack != EMPTY_STACK; stack = stack_link(writer->profile, stack).callers)
        buffer_put_u64(file, stack_link(writer->profile, stack).leaf + 1);
}

// Appends the offsets of the items and of the index to `offsets`. The keys count from 1.
static void write_numbered_table(struct table_source source, struct buffer *offsets, struct buffer *file)
{
    uint64_t *keys = allocate(uint64_t, source.count);
    for (size_t i = 0; i < source.count; i++)
        keys[i] = i + 1;
    source.keys = keys;
    buffer_put_u64(offsets, file->count);
    buffer_put_u64(offsets, table_write(&source, file));
    free(keys);
}

static bool write_with_tables(const struct writer *writer, struct buffer *offsets, struct buffer *file)
{
    uint64_t records = write_records(writer, file);
    buffer_put_u64(offsets, records);
    struct table_source frames = {
        .count = writer->profile->frames.count, .has_key_sizes = true, .put_data = put_frame, .context = writer};
    write_numbered_table(frames, offsets, file);
    struct table_source stacks = {.count = writer->used_stacks.count, .put_data = put_stack, .context = writer};
    write_numbered_table(stacks, offsets, file);
    return records;
}

static size_t most_stack_words(const struct writer *writer)
{
    return writer->profile->stacks.count + (2 * writer->used_stacks.count);
}

// A stack is its depth and then its frames from the leaf, where a negative word is a jump forward to frames that it
// shares with another. So the array is built from its end, and the stacks' keys become their positions in it.
static void write_stack_array(const struct writer *writer, struct buffer *file)
{
    const struct heap_profile *profile = writer->profile;
    VECTOR(uint32_t) reversed = {0};
    vector_reserve(&reversed, most_stack_words(writer));
    // For each stack whose leaf is in the array, how far that is from the end.
    uint32_t *distances = allocate_zeroed(uint32_t, profile->stacks.count);
    for (size_t i = 0; i < writer->used_stacks.count; i++) {
        uint32_t stack = writer->used_stacks.items[i];
        uint32_t shared = stack;
        while (shared != EMPTY_STACK && !distances[shared])
            shared = stack_link(profile, shared).callers;
        if (shared != EMPTY_STACK) {
            uint32_t jump = (uint32_t)reversed.count + 1 - distances[shared];
            vector_push(&reversed, -jump);
        }
        size_t own_frames = stack_depth(profile, stack) - stack_depth(profile, shared);
        (void)vector_extend(&reversed, own_frames);
        uint32_t distance = (uint32_t)reversed.count;
        for (uint32_t at = stack; at != shared; at = stack_link(profile, at).callers) {
            distances[at] = distance;
            reversed.items[--distance] = stack_link(profile, at).leaf;
        }
        vector_push(&reversed, stack_depth(profile, stack));
        *stack_key(writer, stack) = (uint32_t)reversed.count;
    }
    for (size_t i = 0; i < writer->used_stacks.count; i++) {
        uint32_t *key = stack_key(writer, writer->used_stacks.items[i]);
        *key = (uint32_t)reversed.count - *key;
    }
    uint8_t *words = vector_extend(file, reversed.count * sizeof(uint32_t));
    for (size_t i = 0; i < reversed.count; i++)
        memcpy(words + (i * sizeof(uint32_t)), &reversed.items[reversed.count - 1 - i], sizeof(uint32_t));
    free(distances);
    vector_free(&reversed);
}

static bool write_with_arrays(const struct writer *writer, struct buffer *offsets, struct buffer *file)
{
    for (uint32_t frame = 0; frame < writer->profile->frames.count; frame++)
        put_frame(writer, frame, file);
    buffer_put_u64(offsets, file->count);
    write_stack_array(writer, file);
    buffer_put_u64(offsets, file->count);
    uint64_t records = write_records(writer, file);
    buffer_put_u64(offsets, records);
    if (writer->version >= MEMPROF_WITH_CALLEES && data_accesses_exist(&writer->profile->data)) {
        buffer_put_u64(offsets, file->count);
        data_section_write(&writer->profile->data, file);
    }
    return records;
}

static void write_summary(const struct heap_profile *profile, struct buffer *file)
{
    struct heap_summary summary = heap_profile_summary(profile);
    buffer_put_u32(file, INDEXED_SUMMARY_FIELDS);
    buffer_put_u64(file, summary.contexts);
    buffer_put_u64(file, summary.cold_contexts);
    buffer_put_u64(file, summary.hot_contexts);
    buffer_put(file, summary.largest_total_size, sizeof summary.largest_total_size);
}

static bool write_memprof(const struct writer *writer, struct buffer *file)
{
    static const size_t offset_counts[] = {
        [MEMPROF_WITH_TABLES] = 5, [MEMPROF_WITH_ARRAYS] = 3, [MEMPROF_WITH_CALLEES] = 4};
    buffer_put_u64(file, writer->version);
    size_t offsets_at = file->count;
    buffer_put_repeated(file, 0, offset_counts[writer->version] * sizeof(uint64_t));
    if (writer->version >= MEMPROF_WITH_CALLEES)
        write_summary(writer->profile, file);
    buffer_put_u64(file, (uint64_t)__builtin_popcount(writer->schema));
    FOR_EACH_FIELD (id, writer->schema)
        buffer_put_u64(file, id);

    struct buffer offsets = {0};
    bool fits = writer->version == MEMPROF_WITH_TABLES ? write_with_tables(writer, &offsets, file)
                                                       : write_with_arrays(writer, &offsets, file);
    memcpy(file->items + offsets_at, offsets.items, offsets.count);
    buffer_free(&offsets);
    return fits;
}

// The summary and the table of a profile without counters. Returns the offset of the table's index.
static uint64_t write_no_counters(struct buffer *file)
{
    enum { SUMMARY_FIELDS = 6 };
    static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                       800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};
    buffer_put_u64(file, SUMMARY_FIELDS);
    buffer_put_u64(file, COUNT_OF(cutoffs));
    buffer_put_repeated(file, 0, SUMMARY_FIELDS * sizeof(uint64_t));
    for (size_t i = 0; i < COUNT_OF(cutoffs); i++) {
        uint64_t entry[3] = {cutoffs[i]};
        buffer_put(file, entry, sizeof entry);
    }
    return table_write(&(struct table_source){0}, file);
}

// Room that is taken at once comes in huge pages, and is never copied.
static size_t likely_size(const struct writer *writer)
{
    enum { PER_FUNCTION = 80, PER_CALL = 16 };
    const struct heap_profile *profile = writer->profile;
    size_t per_allocation = (1 + (size_t)__builtin_popcount(writer->schema)) * sizeof(uint64_t);
    return (profile->frames.count * INDEXED_FRAME_SIZE) + (most_stack_words(writer) * sizeof(uint32_t)) +
           (profile->functions.count * PER_FUNCTION) + (profile->allocations.count * per_allocation) +
           (profile->calls.count * PER_CALL);
}

bool indexed_write(const struct heap_profile *profile, enum memprof_version version, uint32_t schema,
                   struct buffer *file, struct error *error)
{
    struct writer writer = {
        .profile = profile, .version = version, .schema = schema, .sites = function_sites_find(profile)};
    find_used_stacks(&writer);
    vector_reserve(file, likely_size(&writer));

    uint64_t header[HEADER_WORDS] = {INDEXED_MAGIC, CONTAINER_VERSION | INDEXED_HAS_MEMPROF};
    buffer_put(file, header, sizeof header);
    header[AT_COUNTERS] = write_no_counters(file);
    header[AT_MEMPROF] = file->count;
    bool fits = write_memprof(&writer, file);
    buffer_put_repeated(file, 0, -file->count % sizeof(uint64_t));
    header[AT_BINARY_IDS] = file->count;
    buffer_put_u64(file, 0);
    header[AT_VTABLE_NAMES] = file->count;
    buffer_put_u64(file, 0);
    memcpy(file->items, header, sizeof header);

    free(writer.stack_keys);
    vector_free(&writer.used_stacks);
    function_sites_free(&writer.sites);
    return fits ||
           fail(error, "more than %d GUIDs end in the same bits, which an indexed profile cannot hold", UINT16_MAX);
}

const char *indexed_newest_feature(const struct heap_profile *profile)
{
    for (size_t i = 0; i < profile->calls.count; i++)
        if (profile->calls.items[i].callees.count)
            return "CalleeGuids";
    return data_accesses_exist(&profile->data) ? "DataAccessProfiles" : NULL;
}

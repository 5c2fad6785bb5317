#include "formats/binary/pseudo_probes.h"

#include "formats/binary/limits.h"

enum { KIND_MASK = 0x0f, IS_SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, IS_DELTA = 0x80 };

enum { SMALLEST_PROBE = 3, SMALLEST_CHILD = 11 };

// Not canonical on any machine, so no code is near it.
#define NOWHERE (UINT64_C(1) << 62)

bool probe_descriptors_read(struct probe_descriptors *descriptors, struct bytes section, struct error *error)
{
    for (struct cursor cursor = cursor_over(section); cursor.left;) {
        size_t offset = section.size - cursor.left;
        uint64_t guid = cursor_u64(&cursor);
        struct probe_descriptor descriptor = {.checksum = cursor_u64(&cursor)};
        descriptor.name = cursor_bytes(&cursor, cursor_uleb(&cursor));
        if (cursor.overrun)
            return fail(error, "the descriptor at offset %zu is damaged", offset);
        struct probe_descriptor *known = map_value(&descriptors->by_guid, &guid);
        if (!known->name.size)
            *known = descriptor;
    }
    return true;
}

struct encoded_probe {
    uint32_t index, discriminator;
    uint8_t bits;
    uint64_t place; // A distance from the last probe, an address, or for a sentinel the GUID of a symbol.
};

static inline __attribute__((always_inline)) struct encoded_probe read_probe(struct cursor *cursor)
{
    struct encoded_probe probe = {.index = (uint32_t)cursor_uleb(cursor)};
    probe.bits = cursor_u8(cursor);
    probe.place = probe.bits & IS_DELTA ? (uint64_t)cursor_sleb(cursor) : cursor_u64(cursor);
    if (probe.bits & HAS_DISCRIMINATOR)
        probe.discriminator = (uint32_t)cursor_uleb(cursor);
    return probe;
}

struct scan {
    struct cursor cursor;
    uint64_t address;
    bool has_absolute_addresses;
};

// Returns how many of them are not sentinels.
static uint32_t scan_probes(struct scan *scan, size_t count)
{
    struct scan local = *scan;
    uint32_t real_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct encoded_probe probe = read_probe(&local.cursor);
        local.address = probe.bits & IS_DELTA ? local.address + probe.place : probe.place;
        local.has_absolute_addresses |= !(probe.bits & (IS_DELTA | IS_SENTINEL));
        real_count += !(probe.bits & IS_SENTINEL);
    }
    *scan = local;
    return real_count;
}

// From after the frame's GUID. False if the tree is too deep.
static bool scan_frame(struct scan *scan, struct probe_tree *tree, size_t depth)
{
    struct cursor *cursor = &scan->cursor;
    size_t probe_count = cursor_check_count(cursor, cursor_uleb(cursor), SMALLEST_PROBE);
    size_t child_count = cursor_check_count(cursor, cursor_uleb(cursor), SMALLEST_CHILD);
    tree->frame_count++;
    tree->probe_count += scan_probes(scan, probe_count);
    for (size_t i = 0; i < child_count && !cursor->overrun; i++) {
        cursor_uleb(cursor);
        cursor_u64(cursor);
        if (depth == DEEPEST_INLINING || !scan_frame(scan, tree, depth + 1))
            return false;
    }
    return true;
}

bool probe_forest_scan(struct probe_forest *forest, struct bytes section, struct error *error)
{
    for (struct scan scan = {.cursor = cursor_over(section)}; scan.cursor.left;) {
        size_t offset = section.size - scan.cursor.left;
        struct probe_tree tree = {
            .first_frame = forest->frame_count,
            .first_probe = forest->probe_count,
            .continues = scan.has_absolute_addresses,
            .previous_address = scan.address,
        };
        uint64_t guid = cursor_u64(&scan.cursor);
        if (!scan_frame(&scan, &tree, 0))
            return fail(error, "the function at offset %zu: %s", offset, TOO_DEEPLY_INLINED);
        tree.bytes = (struct bytes){section.data + offset, section.size - scan.cursor.left - offset};
        if (scan.cursor.overrun || tree.bytes.size > UINT32_MAX)
            return fail(error, "the function at offset %zu is damaged", offset);
        if (map_find(&forest->wanted, &guid) == MAP_ABSENT)
            continue;
        if (__builtin_add_overflow(forest->frame_count, tree.frame_count, &forest->frame_count) ||
            __builtin_add_overflow(forest->probe_count, tree.probe_count, &forest->probe_count))
            return fail(error, "the sampled functions have more than 2^32 probes, which is the limit");
        vector_push(&forest->trees, tree);
    }
    return true;
}

struct decoder {
    const struct probe_forest *forest;
    struct cursor cursor;
    struct probe_frame *frames;
    struct probe *probes;
    uint32_t next_frame, next_probe;
    uint64_t address;
};

static uint64_t symbol_address(const struct probe_forest *forest, uint64_t guid)
{
    uint32_t index = map_find(&forest->symbol_addresses, &guid);
    return index == MAP_ABSENT ? NOWHERE : forest->symbol_addresses.entries[index].value;
}

static void decode_probes(struct decoder *decoder, struct probe_frame *frame, uint64_t count)
{
    frame->first_probe = decoder->next_probe;
    for (uint64_t i = 0; i < count; i++) {
        struct encoded_probe probe = read_probe(&decoder->cursor);
        if (probe.bits & IS_DELTA)
            decoder->address += probe.place;
        else
            decoder->address = probe.bits & IS_SENTINEL ? symbol_address(decoder->forest, probe.place) : probe.place;
        if (!(probe.bits & IS_SENTINEL))
            decoder->probes[decoder->next_probe++] = (struct probe){
                .address = decoder->address,
                .frame = frame,
                .index = probe.index,
                .discriminator = probe.discriminator,
                .kind = (enum probe_kind)MIN(probe.bits & KIND_MASK, PROBE_DIRECT_CALL),
            };
    }
    frame->probe_count = decoder->next_probe - frame->first_probe;
}

static void decode_frame(struct decoder *decoder, const struct probe_frame *caller, uint32_t call_index)
{
    struct cursor *cursor = &decoder->cursor;
    uint32_t id = decoder->next_frame++;
    struct probe_frame *frame = &decoder->frames[id];
    *frame = (struct probe_frame){.caller = caller, .guid = cursor_u64(cursor), .call_index = call_index, .id = id};
    uint64_t probe_count = cursor_uleb(cursor);
    uint64_t child_count = cursor_uleb(cursor);
    decode_probes(decoder, frame, probe_count);
    for (uint64_t i = 0; i < child_count; i++)
        decode_frame(decoder, frame, (uint32_t)cursor_uleb(cursor));
}

void probe_forest_decode(const struct probe_forest *forest, const struct probe_tree *tree, struct probe_frame *frames,
                         struct probe *probes)
{
    struct cursor start = cursor_over(tree->bytes);
    struct decoder decoder = {
        .forest = forest,
        .cursor = start,
        .next_frame = tree->first_frame,
        .next_probe = tree->first_probe,
    };
    decoder.frames = frames;
    decoder.probes = probes;
    decoder.address = tree->continues ? tree->previous_address : symbol_address(forest, cursor_u64(&start));
    decode_frame(&decoder, NULL, 0);
}

void probe_forest_free(struct probe_forest *forest)
{
    map_free(&forest->wanted);
    map_free(&forest->symbol_addresses);
    vector_free(&forest->trees);
}

#include "formats/binary/dwarf_inlines.h"

#include "base/sort.h"
#include "formats/binary/dwarf_codes.h"
#include "formats/binary/limits.h"

// The scope of what stands inside another function that is defined within this one.
#define FOREIGN_SCOPE UINT32_MAX

enum { WORD_BITS = 64 };

struct tree_reader {
    struct dwarf_inlines *inlines;
    const struct dwarf_unit *unit;
    struct address_range code;
    struct address_ranges ranges;
    VECTOR(uint32_t) range_frames; // Whose each range is.
    VECTOR(uint32_t) scopes;       // The frame of each open list of children.
};

static bool find_description(struct tree_reader *reader, const struct dwarf_entry *entry, uint32_t *index,
                             struct error *error)
{
    struct dwarf_inlines *inlines = reader->inlines;
    struct origin_key key = {VALUE_ABSENT, inlines->frames.count};
    if (dwarf_has(entry, FIELD_ORIGIN) && !dwarf_has(entry, FIELD_NAME) && !dwarf_has(entry, FIELD_LINKAGE_NAME) &&
        !dwarf_has(entry, FIELD_FIRST_LINE))
        key = (struct origin_key){entry->classes[FIELD_ORIGIN], entry->values[FIELD_ORIGIN]};
    size_t known = inlines->descriptions.count;
    *index = map_insert(&inlines->descriptions, &key);
    return *index < known || dwarf_describe(reader->unit, entry, &inlines->descriptions.entries[*index].value, error);
}

static bool is_nameless(const struct dwarf_inlines *inlines, uint32_t frame)
{
    const char *name = inlines->descriptions.entries[inlines->frames.items[frame].description].value.name;
    return !name || !*name;
}

// `scope` goes from the caller's frame to the new one.
static bool add_frame(struct tree_reader *reader, const struct dwarf_entry *entry, uint32_t *scope, struct error *error)
{
    struct dwarf_inlines *inlines = reader->inlines;
    bool is_outermost = !inlines->frames.count;
    if (is_outermost || !is_nameless(inlines, *scope)) {
        struct dwarf_frame frame = {
            .caller = *scope,
            .depth = is_outermost ? 0 : inlines->frames.items[*scope].depth + 1,
            .call_line = (uint32_t)dwarf_number(entry, FIELD_CALL_LINE),
            .call_column = (uint32_t)dwarf_number(entry, FIELD_CALL_COLUMN),
            .call_discriminator = (uint32_t)dwarf_number(entry, FIELD_DISCRIMINATOR),
        };
        if (frame.depth > DEEPEST_INLINING)
            return dwarf_unit_fail(reader->unit, TOO_DEEPLY_INLINED, error);
        if (!find_description(reader, entry, &frame.description, error))
            return false;
        *scope = (uint32_t)inlines->frames.count;
        vector_push(&inlines->frames, frame);
    }
    if (!dwarf_ranges(reader->unit, entry, reader->code, &reader->ranges, error))
        return false;
    while (reader->range_frames.count < reader->ranges.count)
        vector_push(&reader->range_frames, *scope);
    return true;
}

static bool read_tree(struct tree_reader *reader, struct cursor cursor, struct error *error)
{
    const struct dwarf_unit *unit = reader->unit;
    size_t left = cursor.left;
    do {
        const struct abbreviation *abbreviation = dwarf_next(dwarf_table(unit), &cursor);
        bool is_outermost = !reader->scopes.count;
        if (!abbreviation) {
            reader->scopes.count -= !is_outermost;
            continue;
        }
        uint32_t scope = is_outermost ? 0 : vector_last(&reader->scopes);
        if (is_outermost || (abbreviation->tag == DW_TAG_INLINED_SUBROUTINE && scope != FOREIGN_SCOPE)) {
            struct dwarf_entry entry;
            struct cursor copy = cursor;
            dwarf_read(unit, abbreviation, &copy, &entry);
            cursor = copy;
            if (!add_frame(reader, &entry, &scope, error))
                return false;
        } else {
            dwarf_skip(unit, abbreviation, &cursor);
            scope = abbreviation->tag == DW_TAG_SUBPROGRAM ? FOREIGN_SCOPE : scope;
        }
        if (abbreviation->has_children)
            vector_push(&reader->scopes, scope);
    } while (reader->scopes.count && cursor.left);
    return cursor.overrun ? dwarf_unit_fail(unit, "an entry is damaged", error)
                          : dwarf_unit_spend(unit, left - cursor.left, error);
}

// An ordered map from starts to spans, over the addresses at which any range begins or ends.
struct span_map {
    uint64_t *bounds;
    size_t count;
    uint64_t *is_start;        // A bit for each bound.
    struct dwarf_span *values; // For each bound whose bit is set.
};

static struct span_map span_map_create(const struct address_ranges *ranges)
{
    struct span_map map = {.bounds = allocate(uint64_t, 2 * ranges->count)};
    for (size_t i = 0; i < ranges->count; i++) {
        map.bounds[2 * i] = ranges->items[i].start;
        map.bounds[(2 * i) + 1] = ranges->items[i].end;
    }
    sort_numbers(map.bounds, 2 * ranges->count);
    for (size_t i = 0; i < 2 * ranges->count; i++)
        if (!map.count || map.bounds[i] != map.bounds[map.count - 1])
            map.bounds[map.count++] = map.bounds[i];
    map.is_start = allocate_zeroed(uint64_t, howmany(map.count, WORD_BITS));
    map.values = allocate(struct dwarf_span, map.count);
    return map;
}

static size_t bound_index(const struct span_map *map, uint64_t address)
{
    PARTITION_POINT(index, map->count, map->bounds[index] < address);
    return index;
}

static void put_span(struct span_map *map, size_t index, uint64_t end, uint32_t frame)
{
    map->is_start[index / WORD_BITS] |= UINT64_C(1) << (index % WORD_BITS);
    map->values[index] = (struct dwarf_span){map->bounds[index], end, frame};
}

// The last that starts at or before the bound, or null.
static struct dwarf_span *span_reaching(const struct span_map *map, size_t index)
{
    size_t word = index / WORD_BITS;
    uint64_t bits = map->is_start[word] & (UINT64_MAX >> (WORD_BITS - 1 - (index % WORD_BITS)));
    while (!bits && word)
        bits = map->is_start[--word];
    return bits ? &map->values[(word * WORD_BITS) + (WORD_BITS - 1) - (size_t)__builtin_clzll(bits)] : NULL;
}

// A range cuts the span in which it starts, and yields to any span that starts inside it. For ranges that nest, that
// is the innermost frame. GCC's sometimes overlap instead, and this is how LLVM then reads them.
static void lay_spans(const struct tree_reader *reader)
{
    struct span_map map = span_map_create(&reader->ranges);
    for (size_t i = 0; i < reader->ranges.count; i++) {
        struct address_range range = reader->ranges.items[i];
        size_t start = bound_index(&map, range.start);
        struct dwarf_span *cut = span_reaching(&map, start);
        if (cut && range.end < cut->end)
            put_span(&map, bound_index(&map, range.end), cut->end, cut->frame);
        if (cut)
            cut->end = MIN(cut->end, range.start);
        put_span(&map, start, range.end, reader->range_frames.items[i]);
    }
    struct dwarf_inlines *inlines = reader->inlines;
    for (size_t i = 0; i < map.count; i++) {
        if (!((map.is_start[i / WORD_BITS] >> (i % WORD_BITS)) & 1))
            continue;
        if (inlines->spans.count)
            vector_last(&inlines->spans).end = MIN(vector_last(&inlines->spans).end, map.bounds[i]);
        vector_push(&inlines->spans, map.values[i]);
    }
    free(map.bounds);
    free(map.is_start);
    free(map.values);
}

bool dwarf_inlines_read(struct dwarf_inlines *inlines, const struct dwarf_unit *unit, uint64_t offset,
                        struct address_range code, struct error *error)
{
    struct tree_reader reader = {.inlines = inlines, .unit = unit, .code = code};
    bool is_read = read_tree(&reader, cursor_from(unit->bytes, offset), error);
    if (is_read)
        lay_spans(&reader);
    vector_free(&reader.ranges);
    vector_free(&reader.range_frames);
    vector_free(&reader.scopes);
    return is_read;
}

void dwarf_inlines_free(struct dwarf_inlines *inlines)
{
    vector_free(&inlines->frames);
    map_free(&inlines->descriptions);
    vector_free(&inlines->spans);
}

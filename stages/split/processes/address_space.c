// A treap whose paths are copied. Priorities are hashes of the addresses, so its depth is logarithmic.
#include "stages/split/processes/address_space.h"

#include "base/numbers.h"

// NOLINTBEGIN(misc-no-recursion)

struct space {
    const struct space *lower, *higher;
    const struct mapping *mapping;
    uint32_t priority, wanted_count;
};

uint32_t space_wanted_count(const struct space *space)
{
    return space ? space->wanted_count : 0;
}

static const struct space *with_children(struct arena *arena, const struct space *node, const struct space *lower,
                                         const struct space *higher)
{
    struct space *copy = arena_array(arena, struct space, 1);
    uint32_t wanted = space_wanted_count(lower) + space_wanted_count(higher) + (node->mapping->binary != NO_BINARY);
    *copy = (struct space){lower, higher, node->mapping, node->priority, wanted};
    return copy;
}

struct halves {
    const struct space *lower, *higher;
};

static struct halves divide(struct arena *arena, const struct space *space, uint64_t address)
{
    if (!space)
        return (struct halves){0};
    bool is_lower = space->mapping->start < address;
    struct halves halves = divide(arena, is_lower ? space->higher : space->lower, address);
    if (is_lower)
        halves.lower = halves.higher ? with_children(arena, space, space->lower, halves.lower) : space;
    else
        halves.higher = halves.lower ? with_children(arena, space, halves.higher, space->higher) : space;
    return halves;
}

static const struct space *join(struct arena *arena, const struct space *lower, const struct space *higher)
{
    if (!lower || !higher)
        return lower ? lower : higher;
    if (lower->priority > higher->priority)
        return with_children(arena, lower, lower->lower, join(arena, lower->higher, higher));
    return with_children(arena, higher, join(arena, lower, higher->lower), higher->higher);
}

static const struct space *insert(struct arena *arena, const struct space *space, const struct space *node)
{
    if (!space || node->priority > space->priority) {
        struct halves halves = divide(arena, space, node->mapping->start);
        return with_children(arena, node, halves.lower, halves.higher);
    }
    if (node->mapping->start < space->mapping->start)
        return with_children(arena, space, insert(arena, space->lower, node), space->higher);
    return with_children(arena, space, space->lower, insert(arena, space->higher, node));
}

const struct space *space_without(struct arena *arena, const struct space *space, uint64_t start)
{
    if (start == space->mapping->start)
        return join(arena, space->lower, space->higher);
    if (start < space->mapping->start)
        return with_children(arena, space, space_without(arena, space->lower, start), space->higher);
    return with_children(arena, space, space->lower, space_without(arena, space->higher, start));
}

// NOLINTEND(misc-no-recursion)

// Adds the part of a mapping from `start` to `end`, where the space has nothing.
static const struct space *with_part(struct arena *arena, const struct space *space, struct mapping mapping,
                                     uint64_t start, uint64_t end)
{
    if (start >= end)
        return space;
    mapping.start = start;
    mapping.size = end - start;
    struct space node = {.mapping = arena_copy(arena, &mapping, sizeof mapping),
                         .priority = (uint32_t)mix_bits(mix_bits(start))};
    return insert(arena, space, &node);
}

const struct space *space_with(struct arena *arena, const struct space *space, struct mapping mapping)
{
    uint64_t end = mapping_end(&mapping);
    const struct mapping *first = space_at(space, mapping.start);
    const struct mapping *last = space_at(space, end - 1);
    const struct mapping *next = space_from(space, mapping.start);
    if (next && next->start < end) {
        struct halves below = divide(arena, space, next->start);
        space = join(arena, below.lower, divide(arena, below.higher, end).higher);
    }
    if (first)
        space = with_part(arena, space, *first, first->start, mapping.start);
    if (last)
        space = with_part(arena, space, *last, end, mapping_end(last));
    return with_part(arena, space, mapping, mapping.start, end);
}

const struct mapping *space_from(const struct space *space, uint64_t address)
{
    const struct mapping *found = NULL;
    while (space) {
        if (address >= mapping_end(space->mapping)) {
            space = space->higher;
            continue;
        }
        found = space->mapping;
        space = address < found->start ? space->lower : NULL;
    }
    return found;
}

const struct mapping *space_at(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_from(space, address);
    return mapping && mapping->start <= address ? mapping : NULL;
}

const struct mapping *space_around(const struct space *space, uint64_t address, uint64_t *start, uint64_t *end)
{
    while (space) {
        const struct mapping *mapping = space->mapping;
        if (address < mapping->start) {
            *end = MIN(*end, mapping->start);
            space = space->lower;
        } else if (address >= mapping_end(mapping)) {
            *start = MAX(*start, mapping_end(mapping));
            space = space->higher;
        } else {
            *start = MAX(*start, mapping->start);
            *end = MIN(*end, mapping_end(mapping));
            return mapping;
        }
    }
    return NULL;
}

const struct mapping *space_first_wanted(const struct space *space)
{
    while (space) {
        if (space_wanted_count(space->lower))
            space = space->lower;
        else if (space->mapping->binary != NO_BINARY)
            return space->mapping;
        else
            space = space->higher;
    }
    return NULL;
}

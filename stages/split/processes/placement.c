#include "stages/split/processes/placement.h"

#include "base/numbers.h"

// Bounds the work for one event in the shared space.
enum { MOST_CONTESTED = 16 };

static const struct program_facts *facts_of(const struct placement *placement, uint32_t binary)
{
    return program_facts(wanted_program(placement->wanted, binary));
}

// Empty if nothing of it lies between the two.
static struct mapping clipped(struct mapping mapping, uint64_t start, uint64_t end)
{
    end = MIN(end, mapping_end(&mapping));
    mapping.start = MAX(start, mapping.start);
    mapping.size = end > mapping.start ? end - mapping.start : 0;
    return mapping;
}

static struct mapping clipped_to_segment(struct mapping mapping, const struct segment *segment)
{
    uint64_t start = segment->address - mapping.bias;
    return clipped(mapping, start, saturating_add(start, segment->size));
}

// Where processes overlap in the shared space, a wanted binary prevails, and its samples have to prove themselves.
static const struct space *add_shared(const struct placement *placement, const struct space *space,
                                      struct mapping mapping)
{
    struct mapping kept[MOST_CONTESTED];
    size_t kept_count = 0;
    const struct mapping *old = space_from(space, mapping.start);
    if (old && old->start == mapping.start && old->size == mapping.size && old->file == mapping.file &&
        old->bias == mapping.bias)
        return space;
    for (int i = 0; i < MOST_CONTESTED && old && old->start < mapping_end(&mapping); i++) {
        bool is_same_code = old->file == mapping.file && old->bias == mapping.bias;
        if (old->file->is_assumed) {
            space = space_without(placement->arena, space, old->start);
        } else if (old->pid != mapping.pid && !is_same_code) {
            if (mapping.binary != NO_BINARY)
                mapping.trust = TRUST_SHARED;
            else if (old->binary != NO_BINARY)
                kept[kept_count++] = *old;
        }
        old = space_from(space, mapping_end(old));
    }
    space = space_with(placement->arena, space, mapping);
    for (size_t i = 0; i < kept_count; i++) {
        kept[i].trust = TRUST_SHARED;
        space = space_with(placement->arena, space, kept[i]);
    }
    return space;
}

static const struct space *add(const struct placement *placement, const struct space *space, struct mapping mapping)
{
    if (!mapping.size)
        return space;
    return placement->is_shared ? add_shared(placement, space, mapping) : space_with(placement->arena, space, mapping);
}

// Code that was copied into huge pages shows as anonymous memory where `model` would have had that code.
static const struct space *add_copied_code(const struct placement *placement, const struct space *space,
                                           const struct mapping *anonymous, const struct mapping *model)
{
    if (!model || model->binary == NO_BINARY)
        return space;
    struct mapping copy = *model;
    copy.start = anonymous->start;
    copy.size = anonymous->size;
    copy.trust = TRUST_SHARED;
    const struct program_facts *facts = facts_of(placement, model->binary);
    for (size_t i = 0; i < facts->code_segment_count; i++)
        space = add(placement, space, clipped_to_segment(copy, &facts->code_segments[i]));
    return space;
}

static bool has_fixed_addresses(const struct placement *placement)
{
    return wanted_count(placement->wanted) == 1 && !facts_of(placement, 0)->is_position_independent &&
           !facts_of(placement, 0)->is_kernel_module;
}

static const struct space *add_anonymous(const struct placement *placement, const struct space *space,
                                         struct mapping anonymous)
{
    const struct mapping *before = space_at(space, anonymous.start - 1);
    const struct mapping *within = space_from(space, anonymous.start);
    if (within && within->start > mapping_end(&anonymous))
        within = NULL;
    space = add(placement, space, anonymous);
    if (has_fixed_addresses(placement))
        space = add_copied_code(placement, space, &anonymous,
                                &(struct mapping){.file = anonymous.file, .binary = 0, .pid = anonymous.pid});
    return add_copied_code(placement, add_copied_code(placement, space, &anonymous, before), &anonymous, within);
}

// The event's offset is where the symbol in its name was loaded, which tells how far KASLR moved the kernel.
static const struct space *add_kernel(const struct placement *placement, const struct space *space,
                                      const struct trace_event *event, struct mapping mapping)
{
    struct program *program = wanted_program(placement->wanted, mapping.binary);
    const struct program_facts *facts = program_facts(program);
    uint64_t loaded = trace_address_is_kernel(event->file_offset) ? event->file_offset : event->start;
    uint64_t linked = 0;
    if (!program_symbol_address(program, trace_path_kernel_symbol(event->text), &linked))
        for (size_t i = facts->code_segment_count; i-- > 0;)
            if (!linked || trace_address_is_kernel(facts->code_segments[i].address))
                linked = facts->code_segments[i].address;
    mapping.bias = trace_address_is_kernel(loaded) ? linked - loaded : 0;
    // The event's own extent is not to be trusted: it may cover the modules, or be hidden by kptr_restrict.
    mapping.start = (uint64_t)INT64_MAX + 1;
    mapping.size = INT64_MAX;
    for (size_t i = 0; i < facts->code_segment_count; i++)
        space = add(placement, space, clipped_to_segment(mapping, &facts->code_segments[i]));
    return space;
}

// A mapping is of whole pages, so it may also hold the edges of other segments, which are never run from there.
static const struct space *add_segments(const struct placement *placement, const struct space *space,
                                        const struct trace_event *event, struct mapping mapping)
{
    const struct program_facts *facts = facts_of(placement, mapping.binary);
    uint64_t offset = facts->is_kernel_module ? 0 : event->file_offset;
    bool is_placed = false;
    for (size_t i = 0; i < facts->code_segment_count; i++) {
        const struct segment *segment = &facts->code_segments[i];
        if (segment->file_offset >= saturating_add(offset, mapping.size) ||
            offset >= segment->file_offset + segment->size)
            continue;
        mapping.bias = segment->address - segment->file_offset + offset - mapping.start;
        space = add(placement, space, is_placed ? clipped_to_segment(mapping, segment) : mapping);
        is_placed = true;
    }
    if (!is_placed) {
        mapping.binary = NO_BINARY;
        return add(placement, space, mapping);
    }
    const struct mapping *before = space_at(space, mapping.start - 1);
    return before && before->file->is_anonymous ? add_copied_code(placement, space, before, &mapping) : space;
}

static enum trust trust_in(struct match match)
{
    if (match.kind == MATCH_CERTAIN)
        return TRUST_FULL;
    return match.kind == MATCH_PATH ? TRUST_WATCHED : TRUST_NAME;
}

const struct space *place_event(const struct placement *placement, const struct space *space,
                                const struct trace_event *event, struct trace_file *file)
{
    struct mapping mapping = {
        .start = event->start,
        .size = MIN(event->size, UINT64_MAX - event->start),
        .file = file,
        .binary = NO_BINARY,
        .pid = event->pid,
        .trust = trust_in(file->listed.match),
    };
    if (!match_takes_samples(file->listed.match))
        return file->is_anonymous ? add_anonymous(placement, space, mapping) : add(placement, space, mapping);
    mapping.binary = file->listed.match.binary;
    return (trace_path_kernel_symbol(event->text) ? add_kernel : add_segments)(placement, space, event, mapping);
}

const struct space *place_by_assumption(const struct placement *placement, struct trace_files *files)
{
    if (!has_fixed_addresses(placement))
        return NULL;
    const struct program_facts *facts = facts_of(placement, 0);
    // The made-up build id keeps it apart from the same path in an event.
    struct trace_file *file = trace_files_find(files, facts->path, (struct bytes){(const uint8_t *)"", 1});
    file->is_assumed = true;
    file->listed.match = wanted_match(placement->wanted, facts->path, (struct bytes){0});
    struct mapping everything = {.size = UINT64_MAX, .file = file, .trust = trust_in(file->listed.match)};
    const struct space *space = NULL;
    for (size_t i = 0; i < facts->code_segment_count; i++) {
        struct mapping mapping = clipped_to_segment(everything, &facts->code_segments[i]);
        if (mapping.size)
            space = space_with(placement->arena, space, mapping);
    }
    return space;
}

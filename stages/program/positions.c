// From an address to its inline frame and line. A function's inlined calls, and a unit's line table, are decoded when
// the first of their addresses is asked about.
#include "formats/binary/dwarf_inlines.h"
#include "formats/binary/symbol_names.h"
#include "stages/program/internal.h"

struct described_frame {
    struct inline_frame frame;
    uint32_t first_line;
};

struct frame_spans {
    const struct described_frame *frames;
    const struct dwarf_span *spans;
    size_t count;
};

static void note_damage(struct program *program, const struct program_unit *unit, const struct error *error)
{
    earliest_error_offer(&program->damage, unit->in_binary->offset, error);
}

// Null for one that has none.
static const struct name **intern_names(struct program *program, const struct dwarf_inlines *inlines)
{
    const struct name **names = allocate_zeroed(const struct name *, inlines->descriptions.count);
    for (size_t i = 0; i < inlines->descriptions.count; i++) {
        const char *text = inlines->descriptions.entries[i].value.name;
        if (text && *text)
            names[i] = name_intern(program->names, text, profile_name_length(text));
    }
    return names;
}

static struct described_frame *describe_frames(struct program *program, const struct function_body *body,
                                               const struct dwarf_inlines *inlines, struct arena *arena)
{
    const struct name **names = intern_names(program, inlines);
    struct described_frame *frames = arena_array(arena, struct described_frame, inlines->frames.count);
    for (size_t i = 0; i < inlines->frames.count; i++) {
        const struct dwarf_frame *frame = &inlines->frames.items[i];
        frames[i].first_line = inlines->descriptions.entries[frame->description].value.first_line;
        frames[i].frame = (struct inline_frame){.name = body->name};
        if (i)
            frames[i].frame = (struct inline_frame){
                .caller = &frames[frame->caller].frame,
                .name = names[frame->description],
                .depth = frame->depth,
                .call_line = frame->call_line - frames[frame->caller].first_line,
                .call_discriminator = frame->call_discriminator,
                .call_column = frame->call_column,
            };
    }
    free((void *)names);
    return frames;
}

// Null on failure.
static const struct frame_spans *read_spans(struct program *program, const struct function_body *body,
                                            struct arena *arena, struct error *error)
{
    struct frame_spans *spans = NULL;
    struct dwarf_inlines inlines = {0};
    if (dwarf_inlines_read(&inlines, body->unit->entries, body->entry->offset, program->code_bounds, error)) {
        spans = arena_array(arena, struct frame_spans, 1);
        spans->frames = describe_frames(program, body, &inlines, arena);
        spans->spans = arena_copy(arena, inlines.spans.items, inlines.spans.count * sizeof *inlines.spans.items);
        spans->count = inlines.spans.count;
    }
    dwarf_inlines_free(&inlines);
    return spans;
}

static const void *decode_spans(struct program *program, void *subject, struct arena *arena)
{
    static const struct frame_spans no_spans;
    const struct function_body *body = subject;
    struct error error;
    const struct frame_spans *spans = read_spans(program, body, arena, &error);
    if (!spans)
        note_damage(program, body->unit, &error);
    return spans ? spans : &no_spans;
}

static const struct frame_spans *spans_of(struct program *program, struct function_body *body)
{
    return lazily(program, &body->spans, decode_spans, body);
}

static const void *decode_lines(struct program *program, void *subject, struct arena *arena)
{
    (void)arena; // The table is too large to copy.
    struct program_unit *unit = subject;
    struct error error;
    if (!line_table_read(&unit->lines, unit->in_binary, program->code_bounds, &error))
        note_damage(program, unit, &error);
    return &unit->lines;
}

static const struct line_table *lines_of(struct program *program, struct program_unit *unit)
{
    return lazily(program, &unit->read_lines, decode_lines, unit);
}

bool positions_read_ahead(struct program *program, struct function_body *body, struct arena *arena)
{
    struct program_unit *unit = body->unit;
    struct error ignored;
    if (!unit->read_lines && line_table_read(&unit->lines, unit->in_binary, program->code_bounds, &ignored))
        unit->read_lines = &unit->lines;
    return unit->read_lines && (body->spans = read_spans(program, body, arena, &ignored));
}

static const struct known_range *described_range_at(struct program *program, uint64_t address)
{
    const struct known_range *known = known_range_before(program, address);
    return known && known->body && known->range.function && address < known->range.end ? known : NULL;
}

// Null if the address is in no frame. `end` is where that frame's stretch of code ends.
static const struct described_frame *described_frame_at(struct program *program, const struct known_range *known,
                                                        uint64_t address, struct source_hint *hint, uint64_t *end)
{
    *end = address + 1;
    if (!known)
        return NULL;
    const struct frame_spans *spans = spans_of(program, known->body);
    PARTITION_POINT_NEAR(next, spans->count, spans->spans[next].start <= address, &hint->span);
    if (!next || address >= spans->spans[next - 1].end)
        return NULL;
    *end = spans->spans[next - 1].end;
    return &spans->frames[spans->spans[next - 1].frame];
}

const struct inline_frame *inline_frame_near(struct program *program, uint64_t address, struct source_hint *hint,
                                             uint64_t *end)
{
    const struct described_frame *described =
        described_frame_at(program, described_range_at(program, address), address, hint, end);
    if (!described)
        return NULL;
    return described->frame.name ? &described->frame : described->frame.caller;
}

struct source_position source_position_near(struct program *program, uint64_t address, struct source_hint *hint)
{
    uint64_t end = 0;
    const struct known_range *known = described_range_at(program, address);
    const struct described_frame *described = described_frame_at(program, known, address, hint, &end);
    if (!described)
        return (struct source_position){.end = end};
    const struct inline_frame *frame = &described->frame;
    if (!frame->name)
        return (struct source_position){frame->caller, frame->call_line, frame->call_discriminator, frame->call_column,
                                        end};
    uint64_t row_end = 0;
    struct line_row row = line_table_find(lines_of(program, known->body->unit), address, &hint->line, &row_end);
    return (struct source_position){frame, row.line - described->first_line, row.discriminator, row.column,
                                    MIN(row_end, end)};
}

const char *source_unit_at(struct program *program, uint64_t address)
{
    const struct known_range *known = described_range_at(program, address);
    const struct dwarf_unit *unit = known ? known->body->unit->entries : NULL;
    return unit ? dwarf_string(unit, &unit->root, FIELD_NAME) : NULL;
}

void program_prepare(struct program *program, const uint64_t *addresses, size_t count)
{
    program->head_start.sampled = &(struct sorted_addresses){addresses, count};
    program_finish_loading(program);
    program->head_start.sampled = NULL;
    MAP(struct program_unit *, bool) units = {0};
    VECTOR(const struct known_range *) ranges = {0};
    for (size_t i = 0; i < count; i++) {
        if (ranges.count && addresses[i] < vector_last(&ranges)->range.end)
            continue;
        const struct known_range *known = described_range_at(program, addresses[i]);
        if (known) {
            vector_push(&ranges, known);
            map_insert(&units, &known->body->unit);
        }
    }
#pragma omp parallel for schedule(dynamic) num_threads(program->threads)
    for (size_t i = 0; i < units.count + ranges.count; i++) {
        if (i < units.count) {
            lines_of(program, units.entries[i].key);
        } else {
            spans_of(program, ranges.items[i - units.count]->body);
            code_at(program, ranges.items[i - units.count]->range.start);
        }
    }
    map_free(&units);
    vector_free(&ranges);
}

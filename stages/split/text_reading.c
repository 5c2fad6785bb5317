// perf script text. The whole samples in the middle of a chunk are parsed by the thread that read it. The seams
// between chunks are parsed in order, by a parser that lives as long as the trace.
#include <inttypes.h>

#include "base/numbers.h"
#include "stages/split/reading.h"

enum { LONGEST_LINE = 1 << 24 };

struct text_state {
    struct script_parser parser;
    struct buffer unparsed;
    size_t unfinished_line; // How much of `unparsed` is known to hold no newline.
    uint64_t samples, lines, events;
    uint64_t damaged_lines, first_damaged_line;
    enum script_fault fault;
    uint64_t fault_line;
    uint64_t loose_branch_lines, other_branch_lines;
    bool is_cut;
};

static bool open_text(struct reading *reading, const char *path, struct error *error)
{
    (void)path, (void)error;
    struct text_state *state = allocate_zeroed(struct text_state, 1);
    state->parser.scanner = script_scanner_fastest();
    reading->state = state;
    processes_keep_everyone(&reading->processes, true);
    return true;
}

static void parse_middle(struct chunk *chunk)
{
    const char *text = (const char *)chunk->data;
    script_find_whole_samples(text, chunk->size, &chunk->middle_start, &chunk->middle_end);
    struct script_parser parser = {.scanner = script_scanner_fastest()};
    script_parse(&parser, text + chunk->middle_start, chunk->middle_end - chunk->middle_start, &chunk->memory->middle);
    script_parser_free(&parser);
}

// Parses the whole lines that it has, and keeps the rest.
static void parse_seam(struct text_state *state, struct script_block *block)
{
    struct buffer *text = &state->unparsed;
    vector_reserve(text, SCRIPT_PADDING);
    memset(text->items + text->count, 0, SCRIPT_PADDING);
    const uint8_t *last = memrchr(text->items + state->unfinished_line, '\n', text->count - state->unfinished_line);
    if (last) {
        size_t size = (size_t)(last + 1 - text->items);
        script_parse(&state->parser, (const char *)text->items, size, block);
        text->count -= size;
        memmove(text->items, last + 1, text->count);
    }
    state->unfinished_line = text->count;
}

static void parse_end(struct text_state *state, struct script_block *block)
{
    struct buffer *text = &state->unparsed;
    size_t trusted = script_trusted_length((const char *)text->items, text->count);
    state->is_cut = text->count > 0;
    text->count = state->unfinished_line = trusted;
    if (trusted)
        buffer_put_u8(text, '\n');
    parse_seam(state, block);
    state->is_cut |= script_finish(&state->parser, block);
}

static void follow_block(struct reading *reading, const struct script_block *block)
{
    struct text_state *state = reading->state;
    for (size_t i = 0; i < block->events.count; i++) {
        struct trace_event event = block->events.items[i];
        event.time = state->samples + event.position;
        processes_add(&reading->processes, &event);
    }
    if (block->damaged_lines && !state->damaged_lines)
        state->first_damaged_line = state->lines + block->first_damaged_line + 1;
    if (block->fault && !state->fault) {
        state->fault = block->fault;
        state->fault_line = state->lines + block->fault_line + 1;
    }
    state->loose_branch_lines += block->loose_branch_lines;
    state->other_branch_lines += block->other_branch_lines;
    state->damaged_lines += block->damaged_lines;
    state->samples += block->samples.count;
    state->lines += block->line_count;
    state->events += block->events.count;
    add_count(&reading->summary.lost_samples, block->lost_samples);
    add_count(&reading->summary.lost_chunks, block->lost_chunks);
    processes_settle(&reading->processes, state->samples);
}

// Only a line that began in an earlier chunk can be so long.
static bool passes_longest_line(const struct text_state *state, const struct chunk *chunk)
{
    const uint8_t *end = memchr(chunk->data, '\n', chunk->size);
    return state->unfinished_line + (end ? (size_t)(end - chunk->data) : chunk->size) > LONGEST_LINE;
}

static bool check_fault(const struct text_state *state, struct error *error)
{
    if (state->fault == SCRIPT_OVERLONG_CHAIN)
        return fail(error, "the call chain before line %" PRIu64 " has more than %d frames, which is the limit",
                    state->fault_line, SCRIPT_LONGEST_CHAIN);
    return !state->fault || fail(error,
                                 "at line %" PRIu64 ", a number may be a count of samples or an address; keep "
                                 "the indentation that perf prints",
                                 state->fault_line);
}

static bool order_text(struct reading *reading, struct chunk **given, struct chunk_queue *ready, struct error *error)
{
    struct text_state *state = reading->state;
    struct chunk *chunk = *given;
    chunk->first_sample = state->samples;
    if (passes_longest_line(state, chunk))
        return fail(error, "line %" PRIu64 " is longer than %d bytes, which is the limit", state->lines + 1,
                    LONGEST_LINE);
    buffer_put(&state->unparsed, chunk->data, chunk->middle_start);
    parse_seam(state, &chunk->memory->seam);
    follow_block(reading, &chunk->memory->seam);
    follow_block(reading, &chunk->memory->middle);
    buffer_put(&state->unparsed, chunk->data + chunk->middle_end, chunk->size - chunk->middle_end);
    if (chunk->ends_trace) {
        struct chunk *end = chunk_create(reading->pool);
        end->first_sample = state->samples;
        parse_seam(state, &end->memory->seam);
        parse_end(state, &end->memory->seam);
        follow_block(reading, &end->memory->seam);
        chunk_queue_push(ready, end);
    }
    chunk_queue_push(ready, chunk);
    *given = NULL;
    return check_fault(state, error);
}

static void deliver_block(struct script_block *block, uint64_t first_sample, struct router *router)
{
    vector_reserve(&block->words, 1);
    for (size_t i = 0; i < block->samples.count; i++) {
        block->samples.items[i].time = first_sample + i;
        router_take(router, &block->samples.items[i], (const uint8_t *)block->words.items);
    }
}

static void deliver_text(const struct reading *reading, const struct chunk *chunk, struct router *router)
{
    (void)reading;
    deliver_block(&chunk->memory->seam, chunk->first_sample, router);
    deliver_block(&chunk->memory->middle, chunk->first_sample + chunk->memory->seam.samples.count, router);
}

// A few loose lines may have been typed, and all are loose if the indentation was removed.
static bool has_wrapped_lines(const struct text_state *state)
{
    enum { FEW = 3 };
    return state->loose_branch_lines > FEW && state->other_branch_lines &&
           state->loose_branch_lines > state->other_branch_lines / 2;
}

static bool conclude_text(struct reading *reading, struct error *error)
{
    const struct text_state *state = reading->state;
    struct trace_summary *summary = &reading->summary;
    if (!state->samples && !state->events)
        return fail(error,
                    "no samples: neither perf.data nor the text of `perf script -F ip,brstack --show-mmap-events`");
    if (has_wrapped_lines(state))
        return fail(error,
                    "%" PRIu64 " lines seem to continue the branches of the line before; keep each sample's "
                    "branches on one line, as perf prints them",
                    state->loose_branch_lines);
    if (state->is_cut)
        warnings_add(&summary->warnings,
                     "%s: the text ends within line %" PRIu64 ", as if cut short; all before was read", summary->name,
                     state->lines);
    if (state->damaged_lines)
        warnings_add(&summary->warnings, "%s: line %" PRIu64 " is damaged (%" PRIu64 " in all); what is whole was read",
                     summary->name, state->first_damaged_line, state->damaged_lines);
    return true;
}

static void close_text(struct reading *reading)
{
    struct text_state *state = reading->state;
    script_parser_free(&state->parser);
    buffer_free(&state->unparsed);
    free(state);
}

const struct trace_format PERF_SCRIPT_FORMAT = {open_text,    parse_middle,  order_text,
                                                deliver_text, conclude_text, close_text};

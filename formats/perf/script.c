#include "formats/perf/script.h"

#include "base/numbers.h"
#include "base/text_lines.h"
#include "formats/perf/script_lines.h"

enum { WORDS_PER_BRANCH = 2, WORD = sizeof(uint64_t) };

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && script_is_blank(*at))
        at++;
    return at;
}

static const char *skip_word(const char *at)
{
    while (!script_is_blank(*at))
        at++;
    return at;
}

// The first word from `at` on that is a branch, or null.
static const char *find_branch(const char *at, const char *end)
{
    uint64_t ends[WORDS_PER_BRANCH];
    for (const char *x = at; x < end && (x = memchr(x + 1, 'x', (size_t)(end - x)));)
        if ((x - 1 == at || script_is_blank(x[-2])) && script_scan_branch(x - 1, end, ends))
            return x - 1;
    return NULL;
}

static void note_damage(struct script_block *block)
{
    if (!block->damaged_lines++)
        block->first_damaged_line = block->line_count;
}

static void note_fault(struct script_block *block, enum script_fault fault)
{
    if (block->fault)
        return;
    block->fault = fault;
    block->fault_line = block->line_count;
}

static void forget_sample(struct script_parser *parser)
{
    parser->count = parser->frames.count = parser->frame_files.count = parser->blank_lines = 0;
    parser->has_columns = parser->is_chain = parser->last_frame_is_inlined = parser->last_frame_is_unindented = false;
}

static struct trace_sample *add_sample(struct script_block *block, const struct script_columns *columns, uint64_t count)
{
    struct trace_sample *sample = vector_extend(&block->samples, 1);
    *sample = (struct trace_sample){
        .address = columns->address,
        .weight = MAX(count, 1),
        .pid = columns->pid,
        .may_be_thread = columns->may_be_thread,
        .branch_size = WORDS_PER_BRANCH * WORD,
    };
    return sample;
}

// Adds the sample that the lines so far have begun.
static struct trace_sample *add_pending_sample(struct script_parser *parser, struct script_block *block)
{
    static const struct script_columns no_columns = {.pid = UNKNOWN_PID};
    struct trace_sample *sample =
        add_sample(block, parser->has_columns ? &parser->columns : &no_columns, parser->count);
    if (parser->frames.count > SCRIPT_LONGEST_CHAIN)
        note_fault(block, SCRIPT_OVERLONG_CHAIN);
    if (parser->frames.count) {
        sample->address = parser->frames.items[0];
        sample->chain_offset = block->words.count * WORD;
        sample->chain_length = (uint32_t)parser->frames.count;
        sample->has_frame_files = parser->frame_files.count > 0;
        while (sample->has_frame_files && parser->frame_files.count < parser->frames.count)
            vector_push(&parser->frame_files, 0);
        vector_append(&block->words, parser->frames.items, parser->frames.count);
        vector_append(&block->words, parser->frame_files.items, parser->frame_files.count);
    }
    forget_sample(parser);
    return sample;
}

// Something else starts, so what came before had no branches. A count stays for what it directly precedes.
static void end_without_branches(struct script_parser *parser, struct script_block *block)
{
    if (parser->is_chain || (!parser->frames.count && parser->has_columns && parser->columns.address)) {
        add_pending_sample(parser, block);
        return;
    }
    for (size_t i = 0; i < parser->frames.count; i++) {
        struct script_columns columns = {.pid = UNKNOWN_PID, .address = parser->frames.items[i]};
        add_sample(block, &columns, i ? 1 : parser->count);
    }
    uint64_t count = parser->frames.count ? 0 : parser->count;
    forget_sample(parser);
    parser->count = count;
}

// One blank line between frames is double spacing; a sample without branches leaves two.
static void begin_frames(struct script_parser *parser, struct script_block *block, bool has_tab)
{
    bool is_apart = parser->frames.count ? parser->blank_lines > 1 : parser->has_columns && parser->columns.address;
    if (is_apart || parser->frames.count > SCRIPT_LONGEST_CHAIN)
        end_without_branches(parser, block);
    parser->is_chain |= has_tab;
    parser->blank_lines = 0;
}

static void add_frame(struct script_parser *parser, const struct script_frame *frame)
{
    // With DWARF unwinding, perf repeats an address for each function that is inlined there.
    if (!parser->last_frame_is_inlined || vector_last(&parser->frames) != frame->address)
        vector_push(&parser->frames, frame->address);
    parser->last_frame_is_inlined = frame->is_inlined;
    if (!frame->file)
        return;
    while (parser->frame_files.count < parser->frames.count)
        vector_push(&parser->frame_files, 0);
    vector_last(&parser->frame_files) = frame->file;
}

// An address of code has at least four digits.
static bool may_be_address(uint64_t count)
{
    enum { LEAST_FOUR_DIGITS = 1000 };
    return count >= LEAST_FOUR_DIGITS;
}

// Whether the line before was taken for a count, but might be an address.
static bool has_doubtful_count(const struct script_parser *parser)
{
    return !parser->frames.count && !parser->has_columns && may_be_address(parser->count);
}

static void parse_line_without_branches(struct script_parser *parser, const char *line, const char *end,
                                        struct script_block *block)
{
    uint64_t count = 0;
    struct script_frame frame;
    if (skip_blanks(line, end) == end) {
        parser->blank_lines++;
        if (!parser->frames.count)
            parser->count = 0;
        return;
    }
    if (script_read_count(line, end, &count)) {
        if (parser->last_frame_is_unindented ? may_be_address(count) : has_doubtful_count(parser))
            note_fault(block, SCRIPT_COUNT_OR_ADDRESS);
        end_without_branches(parser, block);
        parser->count = count;
        return;
    }
    if (script_read_frame(line, end, &frame)) {
        if (!script_is_blank(*line) && has_doubtful_count(parser))
            note_fault(block, SCRIPT_COUNT_OR_ADDRESS);
        begin_frames(parser, block, *line == '\t');
        add_frame(parser, &frame);
        parser->last_frame_is_unindented = !script_is_blank(*line);
        return;
    }
    size_t event_count = block->events.count;
    enum script_notice notice = script_read_notice(line, end, block);
    if (notice == NOTICE_DAMAGED)
        note_damage(block);
    if (block->events.count > event_count) {
        end_without_branches(parser, block);
        vector_last(&block->events).position = block->samples.count;
    }
    if (notice != NOTICE_NONE)
        return;
    struct script_columns columns = script_read_columns(line, end, false);
    // What is left are source lines and perf's messages.
    if (columns.pid == UNKNOWN_PID && !columns.has_time && !columns.address)
        return;
    end_without_branches(parser, block);
    parser->columns = columns;
    parser->has_columns = true;
}

// Reads the branches from `at` on, up to a column of another kind. Returns how many.
static size_t parse_branches(const char *at, const char *end, struct script_block *block)
{
    size_t count = 0;
    while ((at = skip_blanks(at, end)) < end) {
        uint64_t ends[WORDS_PER_BRANCH];
        const char *next = script_scan_branch(at, end, ends);
        if (next) {
            vector_append(&block->words, ends, COUNT_OF(ends));
            count++;
        } else if (*at != '(') {
            if (strncmp(at, "0x", 2) == 0 || find_branch(at, end))
                note_damage(block);
            break;
        }
        at = next ? next : skip_word(at);
    }
    return count;
}

// The scanner has put its branches just past the block's words.
static void parse_line_with_branches(struct script_parser *parser, const char *line, struct scanned_line scanned,
                                     struct script_block *block)
{
    size_t branches_offset = block->words.count * WORD;
    block->words.count += scanned.count * WORDS_PER_BRANCH;
    size_t count = scanned.count + parse_branches(scanned.rest, scanned.end, block);
    struct script_columns columns = script_read_columns(line, scanned.first, true);
    if (columns.address || columns.pid != UNKNOWN_PID) {
        end_without_branches(parser, block);
        parser->columns = columns;
        parser->has_columns = true;
    } else if (!parser->is_chain && skip_blanks(line, scanned.first) != scanned.first && parser->frames.count == 1) {
        // The srcline column broke the line after the address.
        parser->columns = (struct script_columns){.pid = UNKNOWN_PID, .address = parser->frames.items[0]};
        parser->has_columns = true;
        parser->frames.count = parser->frame_files.count = 0;
    }
    bool is_loose = scanned.first == line && !parser->frames.count && !parser->has_columns && !parser->count;
    ++*(is_loose ? &block->loose_branch_lines : &block->other_branch_lines);
    struct trace_sample *sample = add_pending_sample(parser, block);
    sample->branches_offset = branches_offset;
    sample->branch_count = (uint32_t)count;
    if (!sample->address)
        sample->address = block->words.items[branches_offset / WORD + 1];
}

// Returns the start of the next line.
static const char *parse_line(struct script_parser *parser, const char *line, const char *text_end,
                              struct script_block *block)
{
    if (memcmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    vector_reserve(&block->words, WORDS_PER_BRANCH * SCRIPT_SCAN_CAPACITY);
    struct scanned_line scanned = parser->scanner->branches(line, text_end, block->words.items + block->words.count);
    if (*line == '#')
        return scanned.end + 1;
    if (!scanned.count)
        scanned.first = scanned.rest = find_branch(line, scanned.end);
    if (scanned.first)
        parse_line_with_branches(parser, line, scanned, block);
    else
        parse_line_without_branches(parser, line, scanned.end, block);
    return scanned.end + 1;
}

// Returns how many lines it took.
static size_t parse_bare_frames(struct script_parser *parser, const char *line, const char *text_end,
                                struct script_block *block)
{
    uint64_t frames[SCRIPT_SCAN_CAPACITY];
    size_t count = parser->last_frame_is_inlined ? 0 : parser->scanner->frames(line, text_end, frames);
    if (count)
        begin_frames(parser, block, true);
    vector_append(&parser->frames, frames, count);
    return count;
}

void script_parse(struct script_parser *parser, const char *text, size_t size, struct script_block *block)
{
    for (const char *line = text, *end = text + size; line < end;) {
        size_t frame_count = *line == '\t' ? parse_bare_frames(parser, line, end, block) : 0;
        line = frame_count ? line + frame_count * SCRIPT_FRAME_LINE_SIZE : parse_line(parser, line, end, block);
        block->line_count += MAX(frame_count, 1);
    }
}

bool script_finish(struct script_parser *parser, struct script_block *block)
{
    bool is_cut = parser->is_chain && !parser->blank_lines;
    end_without_branches(parser, block);
    return is_cut;
}

void script_parser_free(struct script_parser *parser)
{
    vector_free(&parser->frames);
    vector_free(&parser->frame_files);
}

static bool has_branches(const char *line, const char *end)
{
    return *line != '#' && *line != *BYTE_ORDER_MARK && find_branch(line, end);
}

void script_find_whole_samples(const char *text, size_t size, size_t *start, size_t *end)
{
    *start = *end = size;
    const char *first = memchr(text, '\n', size);
    for (bool found = false; !found;) {
        const char *line = first ? first + 1 : text + size;
        if (!(first = memchr(line, '\n', (size_t)(text + size - line))))
            return;
        found = has_branches(line, first);
    }
    const char *last = memrchr(text, '\n', size);
    while (last > first) {
        const char *before = memrchr(text, '\n', (size_t)(last - text));
        if (has_branches(before + 1, last))
            break;
        last = before;
    }
    *start = (size_t)(first + 1 - text);
    *end = (size_t)(last + 1 - text);
}

size_t script_trusted_length(const char *line, size_t length)
{
    size_t word = length;
    while (word && !script_is_blank(line[word - 1]))
        word--;
    if (length - word < 2 || memcmp(line + word, "0x", 2) != 0)
        return length;
    const char *target = memmem(line + word, length - word, "/0x", strlen("/0x"));
    return target && memchr(target + 1, '/', (size_t)(line + length - target - 1)) ? length : word;
}

const char *script_refusal(struct bytes start)
{
    static const struct {
        const char *magic, *reason;
    } others[] = {
        {"\xff\xfe", "text in UTF-16; save it as UTF-8"},
        {"\xfe\xff", "text in UTF-16; save it as UTF-8"},
        {"\177ELF", "an ELF file, not a trace"},
        {"\3757zXZ", "compressed with xz; use lz4, zstd or gzip, or pipe it through `xz -dc`"},
        {"BZh", "compressed with bzip2; use lz4, zstd or gzip, or pipe it through `bzip2 -dc`"},
    };
    if (!start.size)
        return "the file is empty";
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (start.size >= strlen(others[i].magic) && memcmp(start.data, others[i].magic, strlen(others[i].magic)) == 0)
            return others[i].reason;
    if (memchr(start.data, '\0', start.size))
        return "neither perf.data nor perf script text";
    if (memchr(start.data, '\r', start.size - 1) && !memchr(start.data, '\n', start.size))
        return "its lines end in a bare carriage return; save it with LF or CRLF";
    return NULL;
}

void script_block_clear(struct script_block *block)
{
    arena_free(&block->texts);
    *block = (struct script_block){.samples = block->samples, .words = block->words, .events = block->events};
    block->samples.count = block->words.count = block->events.count = 0;
}

void script_block_free(struct script_block *block)
{
    vector_free(&block->samples);
    vector_free(&block->words);
    vector_free(&block->events);
    arena_free(&block->texts);
}

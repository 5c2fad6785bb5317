// perf script text, with any choice of columns. A sample is one line, or with a call chain several:
//
//     3                                           how many samples this stands for (optional)
//     server 4242 1.000001: 2003 branches:u:      the columns before the address (or an empty line)
//                 4005dc main (/srv/server)       a line for each frame, leaf first
//      0x4005c8/0x4005dc/P/-/-/1  0x40062f/...    the branches, newest first
//
// The parser remembers nothing past a line of branches, so text can be cut after any of them and parsed in parallel.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "formats/perf/script_scan.h"
#include "formats/perf/trace.h"

enum { SCRIPT_LONGEST_CHAIN = 1 << 16 };

// What makes a text unfit to be read.
enum script_fault {
    SCRIPT_SOUND,
    SCRIPT_OVERLONG_CHAIN,
    SCRIPT_COUNT_OR_ADDRESS, // perf indents an address, and that alone tells it from a count.
};

// What some lines hold. All zeros is an empty block.
struct script_block {
    VECTOR(struct trace_sample) samples;
    VECTOR(uint64_t) words; // The samples' offsets count bytes from here.
    VECTOR(struct trace_event) events;
    struct arena texts;
    uint64_t line_count;
    uint64_t damaged_lines, first_damaged_line; // Counted from 0 within the block.
    enum script_fault fault;                    // The first.
    uint64_t fault_line;
    // Lines of branches that look like the rest of a wrapped line, and the others.
    uint64_t loose_branch_lines, other_branch_lines;
    uint64_t lost_samples, lost_chunks;
};

// The columns before a sample's branches.
struct script_columns {
    int32_t pid;
    bool may_be_thread, has_time, is_time_zero;
    uint64_t address; // Zero if there is none.
};

// Set `scanner` and zero the rest.
struct script_parser {
    const struct script_scanner *scanner;
    // The sample whose branches are yet to come.
    uint64_t count;
    bool has_columns;
    struct script_columns columns;
    VECTOR(uint64_t) frames;
    VECTOR(uint64_t) frame_files; // Shorter than `frames` if the last ones name no file.
    bool is_chain;                // A tab shows that the frames are not each a sample without branches.
    bool last_frame_is_inlined;
    bool last_frame_is_unindented;
    unsigned blank_lines;
};

// Adds whole lines to the block. SCRIPT_PADDING readable bytes must follow them.
void script_parse(struct script_parser *parser, const char *text, size_t size, struct script_block *block);
// Ends the text. Returns whether it stopped between a call chain and its branches; that sample is added without any.
bool script_finish(struct script_parser *parser, struct script_block *block);
void script_parser_free(struct script_parser *parser);

// In a piece of text cut anywhere, finds the stretch from after its first whole line of branches to after its last.
// Both offsets are `size` if there is no such line.
void script_find_whole_samples(const char *text, size_t size, size_t *start, size_t *end);

// How much of a last line without a newline can be trusted: a branch that is cut within an address cannot.
size_t script_trusted_length(const char *line, size_t length);

// Why a file with this start cannot be perf script text, or null.
const char *script_refusal(struct bytes start);

void script_block_clear(struct script_block *block);
void script_block_free(struct script_block *block);

// The instructions that ran, numbered in order of address, each with its place in the source.
#pragma once

#include "stages/symbolize/job.h"

// The number of the frame of code without debug info.
enum { NO_FRAME };

struct executed {
    uint64_t address;
    uint32_t frame;
    struct location location;
    uint32_t copies;
    // The last instruction of its piece: of those in a row that were inlined along the same calls.
    uint32_t piece_last;
};

// Numbers of instructions; both are included.
struct executed_range {
    uint32_t first, last;
};

struct executed_branch {
    const struct name *callee; // Null unless it enters a function.
    uint32_t frame;            // Of the source.
    struct location location;
    uint32_t whole_discriminator;
};

struct executed_code {
    MAP(const struct inline_frame *, bool) frames; // A frame's place here is its number.
    VECTOR(struct executed) instructions;
    // One for each of the job's totals. Those with a count of zero are not set.
    struct executed_range *ranges;
    struct executed_branch *branches;
};

struct executed_code executed_code_find(const struct symbolize_job *job);
void executed_code_free(struct executed_code *code);

static inline const struct inline_frame *numbered_frame(const struct executed_code *code, uint32_t number)
{
    return code->frames.entries[number].key;
}

// Takes the first piece off a range. False if none is left.
static inline bool take_piece(const struct executed_code *code, struct executed_range *rest,
                              struct executed_range *piece)
{
    if (rest->first > rest->last)
        return false;
    *piece = (struct executed_range){rest->first, MIN(code->instructions.items[rest->first].piece_last, rest->last)};
    rest->first = piece->last + 1;
    return true;
}

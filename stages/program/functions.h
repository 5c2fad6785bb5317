// The program's functions and source positions, from DWARF.
#pragma once

#include "formats/binary/dwarf_lines.h"
#include "stages/program/program.h"

struct function_range {
    uint64_t start, end; // `end` is excluded.
    const struct function *function;
    bool is_entry; // A branch to `start` enters the function.
};

// All the ranges of one name, from any unit.
struct function {
    const struct name *name; // As profiles spell it.
    // What a call to it is counted under. `program_load_probes` makes this the probes' name if they know the function
    // by another, as with the parts of a coroutine.
    const struct name *callee_name;
    const struct function_range *const *ranges; // In the order of the debug info; two units may give the same one.
    size_t range_count;
    bool is_bare; // Known from the symbol table only, so it has no source positions.
};

// Each is null if there is no such thing. One function has one pointer.
const struct function_range *function_range_at(struct program *program, uint64_t address);
const struct function *function_named(struct program *program, const struct name *name); // Also by hash.

static inline const struct function *function_at(struct program *program, uint64_t address)
{
    const struct function_range *range = function_range_at(program, address);
    return range ? range->function : NULL;
}

// Whether the frame pointer can be trusted to give the call chain at an address.
enum frame_state {
    FRAME_SETTLED,
    FRAME_UNSETTLED,     // A return, the instruction before one, or one of the first two of a function range.
    FRAME_BARE_PROLOGUE, // One of the first two of a symbol without debug info.
};

// Depends on no option.
enum frame_state frame_state_at(struct program *program, uint64_t address);

// Not while other threads use the program.
const struct function *const *program_all_functions(struct program *program, size_t *count);

// A function's own code, or one inlined copy of a function.
struct inline_frame {
    const struct inline_frame *caller; // Null for the outermost.
    const struct name *name;           // As profiles spell it.
    uint32_t depth;                    // Zero for the outermost.
    // Where the caller made the call: lines from its first one, and the discriminator as DWARF has it.
    uint32_t call_line, call_discriminator, call_column;
};

// Line offsets are not cut to 16 bits here.
struct source_position {
    const struct inline_frame *frame; // Null if the address has no usable debug info.
    uint32_t line, discriminator, column;
    uint64_t end; // All of this holds at least up to that address.
};

// Makes a query quick if its address is a little above the one before. It may start as zeros, and changes no answer.
struct source_hint {
    size_t span;
    struct line_hint line;
};

struct source_position source_position_near(struct program *program, uint64_t address, struct source_hint *hint);
// Only the frame, which holds up to `end`. It needs no line table.
const struct inline_frame *inline_frame_near(struct program *program, uint64_t address, struct source_hint *hint,
                                             uint64_t *end);

static inline struct source_position source_position_at(struct program *program, uint64_t address)
{
    return source_position_near(program, address, &(struct source_hint){0});
}

// The name of the file that was compiled to give the address, or null.
const char *source_unit_at(struct program *program, uint64_t address);

// Decodes, on the program's threads, what the queries above will need for these sorted addresses, so that they do
// not wait for each other. Called before any query, it does so beside the loading. Not while other threads use the
// program.
void program_prepare(struct program *program, const uint64_t *addresses, size_t count);

// For a sampled address without a function or position: the compiler setting whose absence explains it, as the end
// of an error message, or null if the code simply has no debug info.
const char *program_missing_debug_setting(struct program *program, uint64_t address);
// Whether the program has a main function, and no debug info for it.
bool program_main_is_undescribed(struct program *program);

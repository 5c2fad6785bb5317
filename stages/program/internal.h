// What the files of this folder share, and nothing outside it needs.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "formats/binary/dwarf_functions.h"
#include "formats/binary/dwarf_lines.h"
#include "formats/binary/elf_symbols.h"
#include "stages/program/code.h"
#include "stages/program/probes.h"
#include "stages/program/shared_work.h"

// Something that is decoded by the first thread to ask for it.
typedef _Atomic(const void *) lazy_result;

// The code from one symbol to the next.
struct code_piece {
    uint64_t end, start; // The key of `piece_ends` comes first.
    lazy_result decoded; // struct decoded_piece
    struct bytes bytes;  // To the end of the section.
};

enum unit_gap {
    GAP_NONE,
    GAP_LINES_ONLY, // Compiled with line tables only, so functions lack their names and first lines.
    GAP_SPLIT_FILE, // Its .dwo file is missing, or from another build.
};

struct program_unit {
    struct dwarf_unit *in_binary;     // Has the line table.
    const struct dwarf_unit *entries; // The same, or the split one. Null if that is missing.
    struct elf_file split_elf;
    struct dwarf_file split_dwarf;
    bool is_searched;
    enum unit_gap gap;
    char *advice; // How to close the gap.
    struct address_ranges ranges;
    struct dwarf_functions found;
    struct function_body *bodies; // One for each that was found.
    struct line_table lines;
    lazy_result read_lines; // `lines`
};

// One DWARF entry of a function.
struct function_body {
    struct program_unit *unit;
    const struct dwarf_function *entry;
    const struct name *name;
    uint64_t entry_address;
    lazy_result spans; // struct frame_spans
};

struct known_range {
    struct function_range range; // Its function is null if the options leave it out.
    const struct name *name;     // Null for a symbol that is no function.
    struct function_body *body;  // Null if only a symbol gives the range.
};

struct function_index {
    VECTOR(struct known_range) ranges;   // As they were found.
    VECTOR(struct range_start) by_start; // The first that was found at each address.
    struct key_index starts;
    struct arena arena;
    MAP(uint64_t, struct function) functions; // By the GUID of the name.
    const struct function_range **grouped;    // The functions' lists of ranges, in a row.
    const struct function **all;
};

struct range_start {
    uint64_t start;
    const struct known_range *range;
};

struct unit_range {
    struct address_range range;
    const struct program_unit *unit;
};

// By address.
struct unit_ranges {
    struct unit_range *items;
    size_t count, capacity;
};

// An ELF file whose DWARF is read.
struct debug_source {
    const struct elf_file *elf; // Null if there is none.
    struct dwarf_file dwarf;
};

enum { SOURCE_MAIN, SOURCE_ALTERNATE, SOURCE_PACKAGE, SOURCE_COUNT };

struct sorted_addresses {
    const uint64_t *items;
    size_t count;
};

// The work that is done while the main file's .debug_info is being inflated.
struct head_start {
    const struct elf_section *info; // Null if there is no such wait.
    _Atomic bool is_over;
    _Atomic(const struct sorted_addresses *) sampled; // Null until the traces have been read.
    struct arena arena;
};

enum { STRIPE_COUNT = 128 };

// Lazy results that share a stripe are decoded one at a time, into its memory.
struct stripe {
    pthread_mutex_t lock;
    struct arena arena;
};

struct program {
    struct program_facts facts;
    struct name_pool *names;
    int threads;
    bool uses_bare_symbols;

    struct elf_file binary, debug_file, alternate_file, package_file;
    const struct elf_file *probe_file;
    struct buffer identity;
    VECTOR(struct segment) code_segments;
    struct address_range code_bounds;
    struct code_symbols symbols;
    VECTOR(struct code_piece) pieces; // By address.
    struct key_index piece_ends;

    // What `loading` fills.
    struct shared_work loading;
    struct debug_source sources[SOURCE_COUNT];
    VECTOR(struct section_shard *) shards;
    _Atomic size_t other_sections; // How many have been loaded, without the main file's .debug_info.
    struct head_start head_start;
    VECTOR(struct program_unit *) units;
    struct unit_ranges gaps;     // Of the units that have one.
    struct unit_ranges compiled; // Of the others, without assembly.
    struct function_index index;

    struct stripe stripes[STRIPE_COUNT];
    struct arena arena; // For what one thread makes while no other uses the program.
    struct earliest_error damage;
};

// `decode` gets the memory in which to put the result, and must not ask for another.
const void *decode_once(struct program *program, lazy_result *result,
                        const void *(*decode)(struct program *, void *subject, struct arena *), void *subject);

static inline const void *lazily(struct program *program, lazy_result *result,
                                 const void *(*decode)(struct program *, void *subject, struct arena *), void *subject)
{
    const void *known = atomic_load_explicit(result, memory_order_acquire);
    return known ? known : decode_once(program, result, decode, subject);
}

// debug_files.c: opens the files that hold the binary's debug info, and names them in `sources`.
bool debug_files_open(struct program *program, const struct program_options *options, struct error *error);
// Finds and reads the rest of a skeleton unit, or marks the gap.
bool split_unit_open(const struct program *program, struct program_unit *unit, struct error *error);

// code.c
bool code_pieces_find(struct program *program, struct error *error);

// loading.c
void loading_init(struct program *program);
void loading_deinit(struct program *program);

// head_start.c: needs all other sections, and works until `is_over`.
void head_start_run(struct program *program);

// units.c: gives each listed unit of the main file its place in `units`, unless it has one.
void units_add(struct program *program);
void units_free(struct program *program);
// Does nothing the second time. A failure leaves the unit as it was. Threads may search different units at once.
bool unit_search(struct program *program, struct program_unit *unit, struct error *error);

// positions.c: decodes what queries will need, before there are any. A failure is left for them to meet.
bool positions_read_ahead(struct program *program, struct function_body *body, struct arena *arena);

// unit_ranges.c: fills `gaps` and `compiled`.
void unit_ranges_sort(struct program *program);
// Null if none of the ranges holds the address.
const struct program_unit *unit_at(const struct unit_ranges *ranges, uint64_t address);

// function_index.c: names a unit's functions and finds their entries, on any thread; then indexes those of all units.
void function_bodies_create(struct program *program, struct program_unit *unit);
void function_index_build(struct program *program);
void function_index_free(struct function_index *index);
// The last range that starts at or before the address, whether or not it reaches that far. May be null.
const struct known_range *known_range_before(struct program *program, uint64_t address);

// The profiled binary, decoded only where it is asked about. Unless a comment says otherwise, every function here
// may be called from any number of threads at once, and what it returns lives as long as the program.
// Addresses are the binary's own virtual addresses.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/names.h"

struct program_options {
    const char *path;
    const char *debug_path; // Null: the binary itself, its debug link, or a build-id tree.
    const char *dwp_path;   // Null: beside the binary.
    const char *const *debug_directories;
    size_t debug_directory_count;
    bool ignore_probes;       // Correlate by DWARF lines even if the binary has pseudo probes.
    bool ignore_bare_symbols; // With probes: a symbol without debug info is not a function.
    bool code_suffices;       // Do not refuse a binary that has neither debug info nor probes.
    int threads;
};

struct segment {
    uint64_t address, file_offset, size;
};

struct program_facts {
    const char *path;
    struct bytes build_id; // Empty if there is none.
    struct bytes identity; // The build id, or else a hash of the code.
    uint16_t machine;      // EM_X86_64 or EM_AARCH64.
    bool is_position_independent;
    bool is_kernel_module; // Its code is one segment, at offset 0 of its mapping.
    const struct segment *code_segments;
    size_t code_segment_count;
    uint64_t first_code_page, first_loaded_page;
    bool uses_probes, has_debug_info;
    bool has_flow_sensitive_discriminators;
};

// The address of an offset in the file, or ADDRESS_OUTSIDE. The end of a segment counts, since a call may return there.
uint64_t code_address_at_offset(const struct program_facts *facts, uint64_t offset);

struct program;

// Cheap: reads headers and symbols only. Null on failure.
struct program *program_open(const struct program_options *options, struct name_pool *names, struct error *error);
void program_close(struct program *program);
const struct program_facts *program_facts(const struct program *program);

// Finds a symbol that stands in code.
bool program_symbol_address(const struct program *program, const char *name, uint64_t *address);

// The first query about functions inflates and indexes the debug info, with the help of every thread that asks in the
// meantime. These do it sooner: on one extra thread while the caller goes on, or on the program's threads.
void program_start_loading(struct program *program);
void program_finish_loading(struct program *program);

// The queries below cannot fail: they treat damaged debug info as absent. This reports the first damage that any of
// them met, so call it before trusting their answers.
bool program_check(const struct program *program, struct error *error);

// The binaries whose samples are wanted, and how a file that a trace has mapped is recognized as one of them: by
// build id where both have one, else by path, else by file name.
#pragma once

#include "stages/program/program.h"

#define NO_BINARY UINT32_MAX

struct wanted_options {
    const char *const *mapped_as; // More names or paths of the first binary.
    size_t mapped_as_count;
    bool ignore_build_id; // A file of the same name matches even if its build id differs.
    bool kernel;          // The first binary is the kernel, whatever its name.
};

enum match_kind {
    MATCH_NONE,
    MATCH_OTHER_BUILD, // It has the name of `binary`, but another build id. No samples are taken from it.
    MATCH_AMBIGUOUS,   // Several binaries have its name, and it has no build id. No samples are taken from it.
    MATCH_NAME,        // Only samples whose branches fit the binary's instructions are taken.
    MATCH_PATH,
    MATCH_CERTAIN, // By build id, or because the user says so.
};

struct match {
    enum match_kind kind;
    uint32_t binary; // An index into the programs; NO_BINARY with MATCH_NONE.
};

static inline bool match_takes_samples(struct match match)
{
    return match.kind >= MATCH_NAME;
}

// Read-only once made, so any number of threads and runs may share it. The programs must outlive it.
struct wanted;

struct wanted *wanted_create(struct program *const *programs, size_t count, const struct wanted_options *options);
void wanted_destroy(struct wanted *wanted);

size_t wanted_count(const struct wanted *wanted);
struct program *wanted_program(const struct wanted *wanted, uint32_t binary);

// `build_id` is empty if the trace has none for the file.
struct match wanted_match(const struct wanted *wanted, const char *path, struct bytes build_id);

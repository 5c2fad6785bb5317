// One binary's way from traces to a profile: a function for each stage, and what the stages hand on. A command calls
// those that it needs, in this order, until one fails; `run->error` then says why.
#pragma once

#include "pipeline/steps/binary_options.h"
#include "pipeline/steps/counting_options.h"
#include "pipeline/steps/making_options.h"

struct profile_quality {
    struct density density;
    struct coverage coverage;
};

// Set `run` and zero the rest. Conversions that go on at the same time need a run each.
struct conversion {
    struct run *run;
    struct program *program;

    struct gathered gathered;
    uint64_t bytes_read;
    bool has_chains;
    struct warnings empty_traces; // For each trace without a sample of the binary, the likely cause.

    struct counts counts;          // Freed as soon as they are symbolized.
    text_blocks named_contexts;    // From llvm-profgen's unsymbolized text of a binary without probes.
    struct sample_account account; // That of the counts, which outlasts them.
    struct counts_use use;

    struct profile profile;
    struct sampled_code code;
    struct profile_quality quality;
};

// Also closes the program.
void conversion_free(struct conversion *conversion);

// conversion.c
// Debug info that will be needed goes on loading while the traces are read.
bool open_program(struct conversion *conversion, struct binary_options *options);

// counting.c
// Split and unwind overlap, so they are one call. It shows its progress, and the mappings if they were asked for.
bool split_and_unwind(struct conversion *conversion, const struct counting_options *options);
// Fails with the cause if the inputs held nothing of the program.
bool combine_counts(struct conversion *conversion, const struct counting_options *options);

// making.c
// Sets `use`, even if it fails.
bool choose_counts(struct conversion *conversion, const struct making_options *options);
bool symbolize_counts(struct conversion *conversion, const struct making_options *options);
// In place of all the stages from split to symbolize.
bool read_existing_profile(struct conversion *conversion, const char *path);
bool refine(struct conversion *conversion, const struct making_options *options);
bool encode(struct conversion *conversion, const struct output_options *options, const char *path);
// In place of all the stages from symbolize on: writes llvm-profgen's unsymbolized text.
bool encode_unsymbolized(struct conversion *conversion, const struct counting_options *counting,
                         const struct making_options *making);

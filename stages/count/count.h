// Reads inputs of every kind that holds counts or samples, each kind known by its content, into tries for each
// wanted binary. Traces go through split and unwind; counts files and text counts are added as they are.
#pragma once

#include "base/input.h"
#include "stages/audit/audit.h"
#include "stages/count/gathered.h"
#include "stages/split/split.h"

// What the addresses in llvm-profgen's unsymbolized text are counted from.
enum text_base { TEXT_BASE_ZERO, TEXT_BASE_FIRST_CODE, TEXT_BASE_FIRST_LOADED };

uint64_t text_base_address(enum text_base base, const struct program_facts *facts);

// What to do with unsymbolized text whose contexts name functions, which counts cannot hold.
enum named_context_policy { NAMED_CONTEXTS_REFUSED, NAMED_CONTEXTS_KEPT, NAMED_CONTEXTS_FLATTENED };

struct count_options {
    struct split_options split;
    enum text_base text_base;
    enum named_context_policy named_contexts; // They can be kept only with one binary.
    bool ignore_build_id;                     // With one binary: take counts that were made for another build.
    struct audit *audit;                      // With one binary: also sees each sample, unless it is null.
};

struct count_observer {
    // Called often, from any thread.
    void (*tick)(void *context);
    // Called for each trace that was read to its end, never twice at once. It may take what the summary holds.
    void (*finish_trace)(void *context, struct trace_summary *summary);
    void *context;
};

// After a failure there is nothing to free.
bool count_gather(const struct input *inputs, size_t input_count, const struct wanted *wanted,
                  const struct count_options *options, const struct count_observer *observer, struct gathered *gathered,
                  struct error *error);

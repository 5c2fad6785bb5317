// What the records of a batch's inputs add up to, once each binary's profile has decided which samples it can use.
#pragma once

#include "pipeline/batch/context.h"
#include "pipeline/batch/trace_record.h"

// A file with samples that no binary was found for.
struct missing_binary {
    const char *path, *build_id; // The second may be empty.
    uint64_t samples;
};

// Without weights.
struct input_amount {
    uint64_t bytes, samples;
};

struct review {
    struct sample_account account; // As by trace_account.
    size_t traces[TRACE_STATUS_COUNT];
    struct input_amount amounts[TRACE_STATUS_COUNT];
    VECTOR(struct missing_binary) missing; // Hottest first.
    struct warnings skipped;               // A line for each such input.
    struct warnings remarks;               // The first few warnings about the others.
    size_t remark_count;
};

// Free the review in any case.
bool review_inputs(const struct batch *batch, struct review *review, struct error *error);
void review_free(struct review *review);

// `stored` holds the record's texts, and may be used again for the next one.
bool load_record(const struct batch *batch, size_t input, struct buffer *stored, struct trace_record *record,
                 struct error *error);

// With its weight. A sample that reached several binaries counts once, and as dropped if one of them dropped it.
struct sample_account trace_account(const struct batch *batch, size_t input, const struct trace_record *record);
// How such an account is to be read.
struct counts_use batch_use(const struct batch *batch);

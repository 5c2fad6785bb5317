// What reading one input found, apart from its counts. No figure includes the input's weight.
#pragma once

#include "base/arena.h"
#include "formats/counts/account.h"
#include "pipeline/batch/stored.h"

enum trace_status { TRACE_READ, TRACE_REUSED, TRACE_SKIPPED, TRACE_STATUS_COUNT };

struct recorded_file {
    const char *path;
    struct bytes build_id;
    uint64_t samples;
    bool has_binary;
};

// The input's share in one binary.
struct trace_part {
    uint64_t binary_key;
    struct sample_account account;
};

// All zeros is an empty record. Its texts are in `arena`, or in the bytes that it was loaded from.
struct trace_record {
    enum trace_status status;
    bool is_trace; // Else it holds counts.
    uint64_t size;
    const char *cause;              // Why it was skipped, or gave nothing. May be null.
    struct sample_account unrouted; // The samples that reached no binary.
    uint64_t routed;                // The others, each once.
    VECTOR(const char *) warnings;
    VECTOR(struct recorded_file) files;
    VECTOR(struct trace_part) parts;
    struct arena arena;
};

// A copy that lasts as long as the record.
const char *trace_record_keep(struct trace_record *record, const char *text);

void trace_record_store(const struct trace_record *record, struct buffer *stored);
// Damage makes the cursor overrun.
struct trace_record trace_record_load(struct cursor *cursor);
void trace_record_free(struct trace_record *record);

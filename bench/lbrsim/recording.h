// Writes samples as perf.data and, on request, as `perf script -F ip,brstack --show-mmap-events`
// text. The caller serializes the calls.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "mappings.h"

enum { MAX_BRANCHES = 32, MAX_CALLERS = 126 };

struct recording {
    FILE *data, *text; // `text` may be null.
    const char *architecture;
    uint64_t period, slide;
    uint32_t pid;
    bool stacks;
    uint64_t samples, time;
};

// Addresses include the slide. Callers and branches stand newest first.
struct sample {
    uint64_t ip;
    uint32_t tid;
    uint64_t caller_count, callers[MAX_CALLERS];
    uint64_t branch_count;
    struct perf_branch_entry branches[MAX_BRANCHES];
};

// Until `recording_finish`, the file looks as a killed recorder leaves it.
void recording_start(struct recording *recording);
void recording_add_exec(struct recording *recording);
void recording_add_mapping(struct recording *recording, const struct mapping *mapping);
void recording_add_sample(struct recording *recording, const struct sample *sample);

// Closes the files and sets `data` to null. Returns false if any write failed.
bool recording_finish(struct recording *recording, const struct mappings *mappings);

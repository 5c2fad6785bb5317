// Progress on standard error: a bar on a terminal, and for a log, if wanted, a line now and then.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *activity;
    uint64_t total; // Bytes; zero if unknown.
    _Atomic uint64_t done;
    bool is_terminal, is_shown;
    double start;
    _Atomic double next_time;
};

void progress_start(struct progress *progress, const char *activity, uint64_t total, bool also_in_logs);
// Shows the progress if it is time to. Cheap, and safe on any thread.
void progress_tick(struct progress *progress);
// Takes the bar away, so that other lines can be printed.
void progress_clear(struct progress *progress);

#include "pipeline/cli/progress.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/numbers.h"

enum { BAR_WIDTH = 20, PERCENT = 100, SECONDS_PER_MINUTE = 60 };

static const double bar_interval = 0.2;
static const double first_log_interval = 2;
static const double longest_log_interval = 60;
static const double megabyte = 1e6;
static const char clear_line[] = "\r\033[K";

void progress_start(struct progress *progress, const char *activity, uint64_t total, bool also_in_logs)
{
    *progress = (struct progress){
        .activity = activity, .total = total, .is_terminal = isatty(STDERR_FILENO), .start = clock_seconds()};
    double log_delay = also_in_logs ? first_log_interval : (double)INFINITY;
    progress->next_time = progress->start + (progress->is_terminal ? bar_interval : log_delay);
}

static void describe(const struct progress *progress, double elapsed, struct buffer *line)
{
    double done = (double)progress->done;
    double share = progress->total ? MIN(done / (double)progress->total, 1) : 0;
    buffer_format(line, "%s: ", progress->activity);
    if (progress->total && progress->is_terminal) {
        size_t filled = (size_t)(share * BAR_WIDTH);
        buffer_put_u8(line, '[');
        buffer_put_repeated(line, '#', filled);
        buffer_put_repeated(line, '.', BAR_WIDTH - filled);
        buffer_put_text(line, "] ");
    }
    if (progress->total)
        buffer_format(line, "%.0f%%, ", floor(share * PERCENT));
    buffer_format(line, "%.0f MB at %.0f MB/s", done / megabyte, done / megabyte / elapsed);
    if (share > 0) {
        double left = ceil(elapsed / share - elapsed);
        buffer_format(line, ", %.0f:%02.0f left", floor(left / SECONDS_PER_MINUTE), fmod(left, SECONDS_PER_MINUTE));
    }
}

void progress_tick(struct progress *progress)
{
    double due = progress->next_time;
    if (isinf(due))
        return;
    double now = clock_seconds();
    if (now < due || !atomic_compare_exchange_strong(&progress->next_time, &due, (double)INFINITY))
        return;
    double elapsed = now - progress->start;
    struct buffer line = {0};
    describe(progress, elapsed, &line);
    fprintf(stderr, progress->is_terminal ? "\r%s\033[K" : "%s\n", buffer_text(&line));
    buffer_free(&line);
    progress->is_shown = progress->is_terminal;
    progress->next_time = now + (progress->is_terminal ? bar_interval : MIN(elapsed, longest_log_interval));
}

void progress_clear(struct progress *progress)
{
    if (progress->is_shown)
        fputs(clear_line, stderr);
    progress->is_shown = false;
}

// What every command shares: its description, its run, and how it speaks to the user.
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "pipeline/cli/dialect.h"

enum exit_status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_INCOMPLETE };

struct stage_time {
    const char *name;
    double seconds;
};

// One run of a command.
struct run {
    char *const *words; // The command line after the command's name.
    int word_count;
    int threads;
    struct name_pool *names;
    struct warnings warnings; // Printed when the command ends, or by print_warnings.
    struct error error;       // Printed if the command fails.
    bool print_stage_times;
    VECTOR(struct stage_time) stage_times;
    double stage_start;
};

struct command {
    const char *name;
    const char *summary;
    const char *usage; // An example first, then the synopsis.
    // The command's own struct of settings, which starts as zeros.
    size_t request_size;
    // Sets the defaults and declares the options.
    void (*declare)(struct option_set *options, void *request);
    // With STATUS_FAILED or STATUS_USAGE, `run->error` says why.
    enum exit_status (*execute)(struct run *run, void *request);
};

// Parses the words after `title`, which is how the user named the command, and executes it.
enum exit_status command_run(const struct command *command, const struct dialect *dialect, const char *title, int count,
                             char *const *words);

// Charges the time since the last stage ended to `name`. For the main thread only.
void run_end_stage(struct run *run, const char *name);

// The same around the call of a stage, whose result it passes on: `timed(run, "refine", refine(...))`.
static inline bool timed(struct run *run, const char *name, bool succeeded)
{
    run_end_stage(run, name);
    return succeeded;
}

// Writes a line to standard error.
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Prints and forgets them.
void print_warnings(struct warnings *warnings);

static inline enum exit_status status_of(bool succeeded)
{
    return succeeded ? STATUS_DONE : STATUS_FAILED;
}

#define usage_error(run, ...) (error_set(&(run)->error, __VA_ARGS__), STATUS_USAGE)

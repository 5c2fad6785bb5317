// How the process ends when it is not the command that ends it.
#pragma once

#include <stdbool.h>

// Makes signals and exhausted memory end the process without leaving a temporary file, and makes a closed or
// over-long output an ordinary write error.
void process_prepare(void);
// For a command with temporary files of its own. `cleanup` must be safe in a signal handler.
void process_on_stop(void (*cleanup)(void));

// For work that must tidy up first: from now on, SIGHUP, SIGINT and SIGTERM are only noted.
void process_defer_stop(void);
bool process_is_asked_to_stop(void);
// Ends the process if one of them has come.
void process_allow_stop(void);

// Errors and warnings as values: the library describes them, and pipeline/ prints them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/vector.h"

enum { ERROR_CAPACITY = 4096 };

// A function that can fail takes an error last, and fills it exactly when it returns false or null.
// A message names the file, the place and the cause, in lower case and without a final stop.
struct error {
    char message[ERROR_CAPACITY];
};

void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Appends the text of errno to the message.
void error_set_errno(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts "WHERE: " before a message that a callee set.
void error_locate(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The same three as expressions that are false, for `return fail(...)`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_in(...) (error_locate(__VA_ARGS__), false)

// The failure of a parallel loop: the earliest in input order, so that the message never depends on timing.
struct earliest_error {
    _Atomic bool failed;
    size_t position;
    struct error error;
};

// Safe on any thread.
void earliest_error_offer(struct earliest_error *earliest, size_t position, const struct error *error);
// True if nothing failed.
bool earliest_error_check(const struct earliest_error *earliest, struct error *error);

struct warnings {
    VECTOR(char *) lines;
};

// Safe on any thread.
void warnings_add(struct warnings *warnings, const char *format, ...) __attribute__((format(printf, 2, 3)));
void warnings_free(struct warnings *warnings);

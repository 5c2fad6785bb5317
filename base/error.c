#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void set_with_cause(struct error *error, const char *cause, const char *format, va_list arguments)
{
    vsnprintf(error->message, sizeof error->message, format, arguments);
    size_t length = strlen(error->message);
    if (cause)
        snprintf(error->message + length, sizeof error->message - length, ": %s", cause);
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_with_cause(error, NULL, format, arguments);
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_with_cause(error, strerror(errno), format, arguments);
    va_end(arguments);
}

void error_locate(struct error *error, const char *format, ...)
{
    char *cause = text_copy(error->message);
    va_list arguments;
    va_start(arguments, format);
    set_with_cause(error, cause, format, arguments);
    va_end(arguments);
    free(cause);
}

void earliest_error_offer(struct earliest_error *earliest, size_t position, const struct error *error)
{
#pragma omp critical(earliest_error)
    if (!earliest->failed || position < earliest->position) {
        earliest->position = position;
        earliest->error = *error;
        earliest->failed = true;
    }
}

bool earliest_error_check(const struct earliest_error *earliest, struct error *error)
{
    if (earliest->failed)
        *error = earliest->error;
    return !earliest->failed;
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = text_format_list(format, arguments);
    va_end(arguments);
#pragma omp critical(warnings)
    vector_push(&warnings->lines, line);
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->lines.count; i++)
        free(warnings->lines.items[i]);
    vector_free(&warnings->lines);
}

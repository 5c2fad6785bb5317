#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

_Noreturn void memory_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

void *memory_require(void *allocation)
{
    if (!allocation)
        memory_exhausted();
    return allocation;
}

void *memory_resize(void *allocation, size_t count, size_t size)
{
    return memory_require(reallocarray(allocation, count ? count : 1, size));
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_require(calloc(count ? count : 1, size));
}

void *memory_aligned(size_t count, size_t size, size_t alignment)
{
    return memory_require(aligned_alloc(alignment, (count ? count : 1) * size));
}

char *text_copy(const char *text)
{
    return memory_require(strdup(text));
}

char *text_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

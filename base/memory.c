#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALL_PAGE_SIZE = 4096 };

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

// Large tables are read at random, and filling them page by page costs more than the work that they are for.
static void *prefer_huge_pages(void *allocation, size_t size)
{
    size_t into_page = (uintptr_t)allocation % SMALL_PAGE_SIZE;
    // Advice on only a part would split the mapping, and realloc would have to copy it.
    if (size >= 2 * HUGE_PAGE_SIZE)
        madvise((char *)allocation - into_page, malloc_usable_size(allocation) + into_page, MADV_HUGEPAGE);
    return allocation;
}

void *memory_resize(void *allocation, size_t count, size_t size)
{
    return prefer_huge_pages(memory_require(reallocarray(allocation, count ? count : 1, size)), count * size);
}

void *memory_zeroed(size_t count, size_t size)
{
    return prefer_huge_pages(memory_require(calloc(count ? count : 1, size)), count * size);
}

void *memory_huge_pages(size_t size)
{
    void *pages = memory_require(aligned_alloc(HUGE_PAGE_SIZE, size));
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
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

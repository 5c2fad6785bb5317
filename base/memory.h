// Heap allocation that never returns null. Everything here is released with free().
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { CACHE_LINE = 64 };

// Names the function that ends the process when memory runs out; without one, the process aborts.
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);
// For what a library allocated.
void *memory_require(void *allocation) __attribute__((returns_nonnull));

void *memory_resize(void *allocation, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_aligned(size_t count, size_t size, size_t alignment) __attribute__((malloc, returns_nonnull));

#define allocate(type, count) ((type *)memory_resize(NULL, count, sizeof(type)))
#define allocate_zeroed(type, count) ((type *)memory_zeroed(count, sizeof(type)))
// For a type with _Alignas.
#define allocate_aligned(type, count) ((type *)memory_aligned(count, sizeof(type), _Alignof(type)))

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_format_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0), returns_nonnull));

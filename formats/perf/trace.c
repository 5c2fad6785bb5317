#include "formats/perf/trace.h"

#include <xxhash.h>

#include "base/memory.h"

const char *trace_path_kernel_symbol(const char *path)
{
    size_t length = strlen(KERNEL_MAPPING_NAME);
    return strncmp(path, KERNEL_MAPPING_NAME, length) == 0 ? path + length : NULL;
}

bool trace_path_is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon",  "/anon_hugepage", "[anon", "[heap]",
                                           "/memfd:", "/dev/zero",      "/SYSV"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return !*path || strstr(path, "/libhugetlbfs.tmp.") || strstr(path, "/hugepages/");
}

uint64_t trace_path_hash(const char *path, size_t length)
{
    return XXH3_64bits(path, length) | 1;
}

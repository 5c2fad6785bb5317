// Indexed heap profiles of every version.
#include "tests/fuzz/heap_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct name_pool *names = name_pool_create();
    struct heap_profile profile = {0};
    struct error error;
    if (indexed_read(&profile, (struct bytes){data, size}, names, &error))
        check_heap_profile(&profile, names, size);
    heap_profile_free(&profile);
    name_pool_destroy(names);
    return 0;
}

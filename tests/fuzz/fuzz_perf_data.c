#include "tests/fuzz/split_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // A record that comes later than perf's rounds allow may or may not reach the samples before it.
    (void)split_twice(data, size);
    return 0;
}

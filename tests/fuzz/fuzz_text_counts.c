// Counts as text, in llvm-profgen's form and autofdo's. What is accepted must be written in a form that reads back.
#include "formats/counts/text_counts.h"

static bool can_be_written(const text_blocks *blocks)
{
    for (size_t i = 1; i < blocks->count; i++)
        if (!blocks->items[i].context != !blocks->items[0].context)
            return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {data, size};
    text_counts_recognize(text);
    text_blocks blocks = {0};
    struct error error;
    if (text_counts_read(text, "text", &blocks, &error) && can_be_written(&blocks)) {
        struct buffer written = {0};
        text_counts_write(&blocks, 0, &written);
        text_blocks_free(&blocks);
        if (!text_counts_read(buffer_bytes(&written), "written", &blocks, &error))
            abort();
        buffer_free(&written);
    }
    text_blocks_free(&blocks);
    return 0;
}

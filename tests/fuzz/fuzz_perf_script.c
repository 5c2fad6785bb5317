#include "base/buffer.h"
#include "base/decompressor.h"
#include "formats/perf/data_header.h"
#include "formats/perf/script.h"
#include "tests/fuzz/split_input.h"

static struct script_block parse_with(const struct script_scanner *scanner, struct bytes lines)
{
    struct script_block block = {0};
    struct script_parser parser = {.scanner = scanner};
    script_parse(&parser, (const char *)lines.data, lines.size, &block);
    script_finish(&parser, &block);
    script_parser_free(&parser);
    return block;
}

static struct bytes words_of(const struct script_block *block)
{
    return (struct bytes){(const uint8_t *)block->words.items, block->words.count * sizeof *block->words.items};
}

static void compare_scanners(const uint8_t *data, size_t size)
{
    char *text = allocate_zeroed(char, size + 1 + SCRIPT_PADDING);
    memcpy(text, data, size);
    text[size] = '\n';
    struct bytes lines = {(const uint8_t *)text, size + 1};
    struct script_block expected = parse_with(script_scanner_portable(), lines);
    struct script_block block = parse_with(script_scanner_fastest(), lines);
    if (block.samples.count != expected.samples.count || !bytes_equal(words_of(&block), words_of(&expected)))
        abort();
    script_block_free(&block);
    script_block_free(&expected);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    if (!size || perf_has_magic(bytes) || compression_detect(bytes) != COMPRESSION_NONE)
        return -1;
    compare_scanners(data, size);
    if (!split_twice(data, size))
        abort();
    return 0;
}

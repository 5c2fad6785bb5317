// The portable scanner and the fastest one both read the addresses that were printed.
#include <inttypes.h>

#include "tests/unit/unit.h"

#include "base/buffer.h"
#include "formats/perf/script.h"

typedef VECTOR(uint64_t) word_list;

static uint64_t next_random(void)
{
    static uint64_t state;
    return random_word(&state);
}

static uint64_t random_address(word_list *printed, unsigned most_bits)
{
    // Most are of one width, as in a real trace.
    unsigned shift = 64 - most_bits + (next_random() % 8 ? 0 : (unsigned)(next_random() % most_bits));
    vector_push(printed, next_random() >> shift);
    return vector_last(printed);
}

static void print_sample(struct buffer *text, word_list *printed)
{
    static const char *const files[] = {"",
                                        "",
                                        "",
                                        "",
                                        "(/lib/x (1).so)",
                                        " ([kernel.kallsyms])",
                                        "(/a (copy)/b c)",
                                        "(/a/path/of/more/than/one/vector/of/bytes)"};
    static const char *const flags[] = {"/P/-/-/0 ", "/M/-/-/17/ ", "/-/X/A/0/COND/NON_SPEC_CORRECT_PATH ", "/", ""};
    static const size_t lengths[] = {1, 2, 3, 16, 31, 32, 64, 257, 600};
    const char *file = files[next_random() % COUNT_OF(files)];
    const char *end = flags[next_random() % (COUNT_OF(flags) - (*file != 0))];
    unsigned most_bits = next_random() % 2 ? 48 : 64;
    word_list frames = {0};
    for (size_t i = next_random() % 2 ? next_random() % 300 : 0; i > 0; i--)
        buffer_format(text, "\t%16" PRIx64 "\n", random_address(&frames, most_bits));
    if (!frames.count)
        buffer_format(text, "%16s  4242 1.5: cycles: %16x", next_random() % 9 ? "server" : "0x-server", 1);
    for (size_t i = lengths[next_random() % COUNT_OF(lengths)]; i > 0; i--) {
        buffer_format(text, " 0x%" PRIx64 "%s", random_address(printed, most_bits), file);
        buffer_format(text, next_random() % 500 ? "/0x%" PRIx64 "%s%s" : "/0x%" PRIX64 "%s%s",
                      random_address(printed, most_bits), file, end);
    }
    buffer_put_text(text, next_random() % 9 ? "\n" : "\r\n");
    vector_append(printed, frames.items, frames.count);
    vector_free(&frames);
}

static void scanners_read_what_was_printed(void **state)
{
    (void)state;
    enum { SAMPLES = 1000 };
    struct buffer text = {0};
    word_list printed = {0};
    for (int i = 0; i < SAMPLES; i++)
        print_sample(&text, &printed);
    size_t size = text.count;
    buffer_put_repeated(&text, 'x', SCRIPT_PADDING);
    const struct script_scanner *scanners[] = {script_scanner_portable(), script_scanner_fastest()};
    for (size_t i = 0; i < COUNT_OF(scanners); i++) {
        struct script_parser parser = {.scanner = scanners[i]};
        struct script_block block = {0};
        script_parse(&parser, (const char *)text.items, size, &block);
        assert_int_equal(block.samples.count, SAMPLES);
        assert_int_equal(block.damaged_lines, 0);
        assert_int_equal(block.words.count, printed.count);
        assert_memory_equal(block.words.items, printed.items, printed.count * sizeof *printed.items);
        script_block_free(&block);
        script_parser_free(&parser);
    }
    buffer_free(&text);
    vector_free(&printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(scanners_read_what_was_printed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

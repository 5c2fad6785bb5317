// Raw heap dumps. They are taken to be of this very program, so that their addresses lead to frames.
#include "stages/heap/raw_conversion.h"
#include "tests/fuzz/heap_checks.h"

static struct name_pool *names;
static struct program *program;

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    (void)count;
    struct error error;
    names = name_pool_create();
    program =
        program_open(&(struct program_options){.path = **words, .ignore_probes = true, .threads = 1}, names, &error);
    if (!program || !program_facts(program)->build_id.size)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct heap_profile profile = {0};
    struct error error;
    bool was_read = true;
    for (struct cursor rest = cursor_over((struct bytes){data, size}); was_read && rest.left;) {
        struct raw_dump dump = {0};
        was_read = raw_dump_read(&dump, &rest, &error);
        if (was_read && dump.segments.count) {
            // The last addresses of a segment fall on the last code, which is the library's.
            const struct segment *code = program_facts(program)->code_segments;
            dump.segments.items->build_id = program_facts(program)->build_id;
            dump.segments.items->load_bias = dump.segments.items->end - (code->address + code->size);
        }
        was_read = was_read && raw_dump_convert(&profile, &dump, program, 1, &error);
        raw_dump_free(&dump);
    }
    check_heap_profile(&profile, names, size);
    return 0;
}

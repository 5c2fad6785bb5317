// Prints what profmill makes of a whole binary, for tests to compare with LLVM's tools.
// usage: list_program code|positions|functions|probes BINARY [DEBUG_BINARY]
#include <inttypes.h>
#include <stdio.h>

#include "stages/program/code.h"
#include "stages/program/probes.h"

static void print_instruction(struct program *program, const struct instruction *instruction)
{
    static const char *const kinds[] = {"plain", "conditional", "indirect", "jump", "call", "return"};
    (void)program;
    printf(" %d %s", instruction->size, kinds[instruction->kind]);
    if (instruction->is_direct)
        printf(" %" PRIx64, instruction_target(instruction));
}

// Leaf first, with tabs between the frames.
static void print_position(struct program *program, const struct instruction *instruction)
{
    struct source_position place = source_position_at(program, instruction->address);
    for (const struct inline_frame *frame = place.frame; frame; frame = frame->caller) {
        printf("\t%s:%" PRId32 ":%" PRIu32 ":%" PRIu32, frame->name->text, (int32_t)place.line, place.column,
               place.discriminator);
        place.line = frame->call_line;
        place.column = frame->call_column;
        place.discriminator = frame->call_discriminator;
    }
}

static void list_instructions(struct program *program, void (*print)(struct program *, const struct instruction *))
{
    for (const struct instruction *instruction = code_at_or_after(program, 0); instruction;
         instruction = code_at_or_after(program, instruction->address + 1)) {
        printf("%" PRIx64, instruction->address);
        print(program, instruction);
        putchar('\n');
    }
}

static void list_functions(struct program *program)
{
    size_t count = 0;
    const struct function *const *functions = program_all_functions(program, &count);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < functions[i]->range_count; j++) {
            const struct function_range *range = functions[i]->ranges[j];
            printf("%" PRIx64 " %" PRIx64 " %s %s\n", range->start, range->end, range->is_entry ? "entry" : "part",
                   functions[i]->name->text);
        }
    }
}

static bool list_probes(struct program *program, struct error *error)
{
    static const char *const kinds[] = {"Block", "IndirectCall", "DirectCall"};
    size_t count = 0;
    const struct function *const *functions = program_all_functions(program, &count);
    const struct probe_table *table = program_load_probes(program, functions, count, error);
    for (size_t i = 0; table && i < table->probe_count; i++) {
        const struct probe *probe = table->by_address[i];
        printf("%" PRIx64 " %s %" PRIu32 " %s:%" PRIu32, probe->address, kinds[probe->kind], probe->discriminator,
               probe->frame->name->text, probe->index);
        for (const struct probe_frame *frame = probe->frame; frame->caller; frame = frame->caller)
            printf(" %s:%" PRIu32, frame->caller->name->text, frame->call_index);
        putchar('\n');
    }
    return table != NULL;
}

static bool list(struct program *program, const char *what, struct error *error)
{
    program_start_loading(program);
    if (strcmp(what, "functions") == 0)
        list_functions(program);
    else if (strcmp(what, "probes") != 0)
        list_instructions(program, strcmp(what, "code") == 0 ? print_instruction : print_position);
    else if (!list_probes(program, error))
        return false;
    return program_check(program, error);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct error error;
    struct name_pool *names = name_pool_create();
    struct program_options options = {.path = argv[2], .debug_path = argv[3], .code_suffices = true, .threads = 2};
    struct program *program = program_open(&options, names, &error);
    bool is_listed = program && list(program, argv[1], &error);
    if (!is_listed)
        fprintf(stderr, "%s\n", error.message);
    program_close(program);
    name_pool_destroy(names);
    return !is_listed;
}

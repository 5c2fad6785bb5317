// What cannot be lazy: a function is all the ranges of one name, from any unit, so every unit is searched once.
#include "formats/binary/elf_compression.h"
#include "stages/program/internal.h"

enum { SECTION_COUNT = SOURCE_COUNT * DWARF_SECTION_COUNT };

// The items of a phase go through the main file and then the alternate one.
static struct dwarf_file *main_dwarf(struct program *program)
{
    return &program->sources[SOURCE_MAIN].dwarf;
}

static struct dwarf_file *alternate_dwarf(struct program *program)
{
    return &program->sources[SOURCE_ALTERNATE].dwarf;
}

// Sections are numbered across the sources, with those that tend to be largest first. Null if the file lacks it.
static struct elf_section *numbered_section(const struct program *program, size_t number)
{
    const struct elf_file *elf = program->sources[number % SOURCE_COUNT].elf;
    bool is_split = number % SOURCE_COUNT == SOURCE_PACKAGE;
    return elf ? dwarf_section_in(elf, (enum dwarf_section)(number / SOURCE_COUNT), is_split) : NULL;
}

static size_t list_shards(void *context)
{
    struct program *program = context;
    for (size_t i = 0; i < SECTION_COUNT && program->threads > 1; i++) {
        struct elf_section *section = numbered_section(program, i);
        elf_section_find_shards(section);
        for (size_t j = 0; section && j < section->shards.count; j++)
            vector_push(&program->shards, &section->shards.items[j]);
    }
    return program->shards.count;
}

static void inflate_shard(void *context, size_t item)
{
    const struct program *program = context;
    section_shard_inflate(program->shards.items[item]);
}

static size_t count_sections(void *context)
{
    struct program *program = context;
    for (struct debug_source *source = program->sources; source < program->sources + SOURCE_COUNT; source++)
        source->dwarf.path = source->elf ? source->elf->path : NULL;
    main_dwarf(program)->alternate = alternate_dwarf(program);
    struct elf_section *info = numbered_section(program, 0);
    if (program->threads > 1)
        main_dwarf(program)->sections[DWARF_INFO] = elf_section_reserve(info);
    program->head_start.info = info && info->is_reserved ? info : NULL;
    return SECTION_COUNT + 1;
}

static void load_section(struct program *program, size_t number)
{
    struct debug_source *source = &program->sources[number % SOURCE_COUNT];
    struct elf_section *section = numbered_section(program, number);
    struct bytes contents;
    struct error error;
    if (!elf_section_contents(source->elf, section, &contents, &error))
        earliest_error_offer(&program->damage, number, &error);
    else if (section != program->head_start.info) // That one is in place, and being read.
        source->dwarf.sections[number / SOURCE_COUNT] = contents;
}

// The first section outlasts all others, so the threads that come later do what they can meanwhile.
static void load_section_or_help(void *context, size_t item)
{
    struct program *program = context;
    struct head_start *head_start = &program->head_start;
    if (item == 0) {
        load_section(program, 0);
        head_start->is_over = true;
    } else if (item > 1) {
        load_section(program, item - 1);
        if (++program->other_sections == SECTION_COUNT - 1 && head_start->info)
            head_start_run(program);
    } else if (head_start->info) {
        elf_section_fault_in(head_start->info->unpacked);
    }
}

static size_t list_units(void *context)
{
    struct program *program = context;
    if (program->damage.failed)
        return 0;
    struct error error;
    if (dwarf_file_list_units(main_dwarf(program), &error) && dwarf_file_list_units(alternate_dwarf(program), &error))
        return main_dwarf(program)->tables.count + alternate_dwarf(program)->tables.count;
    earliest_error_offer(&program->damage, 0, &error);
    return 0;
}

static void read_table(void *context, size_t item)
{
    struct program *program = context;
    size_t main_count = main_dwarf(program)->tables.count;
    struct error error;
    if (program->damage.failed)
        return;
    if (item < main_count ? !dwarf_file_read_table(main_dwarf(program), item, &error)
                          : !dwarf_file_read_table(alternate_dwarf(program), item - main_count, &error))
        earliest_error_offer(&program->damage, item, &error);
}

// Units refer to each other, so all roots are read before any unit is searched. Each is a single entry.
static bool read_roots(struct dwarf_file *file, struct error *error)
{
    for (size_t i = 0; i < file->units.count; i++)
        if (!dwarf_unit_read_root(file->units.items[i], NULL, error))
            return false;
    return true;
}

static size_t create_units(void *context)
{
    struct program *program = context;
    if (program->damage.failed)
        return 0;
    struct error error;
    if (!read_roots(main_dwarf(program), &error) || !read_roots(alternate_dwarf(program), &error)) {
        earliest_error_offer(&program->damage, 0, &error);
        return 0;
    }
    units_add(program);
    return program->units.count;
}

static void index_unit(void *context, size_t item)
{
    struct program *program = context;
    struct error error;
    if (!program->damage.failed && !unit_search(program, program->units.items[item], &error))
        earliest_error_offer(&program->damage, item, &error);
}

static size_t join_units(void *context)
{
    struct program *program = context;
    unit_ranges_sort(program);
    function_index_build(program);
    return 0;
}

static const struct work_phase phases[] = {
    {list_shards, inflate_shard}, {count_sections, load_section_or_help},
    {list_units, read_table},     {create_units, index_unit},
    {join_units, NULL},
};

void loading_init(struct program *program)
{
    shared_work_init(&program->loading, phases, COUNT_OF(phases), program);
}

void loading_deinit(struct program *program)
{
    shared_work_deinit(&program->loading);
    function_index_free(&program->index);
    vector_free(&program->shards);
    units_free(program);
    arena_free(&program->head_start.arena);
    vector_free(&program->gaps);
    vector_free(&program->compiled);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        dwarf_file_free(&program->sources[i].dwarf);
}

void program_start_loading(struct program *program)
{
    if (program->threads > 1)
        shared_work_start(&program->loading);
}

void program_finish_loading(struct program *program)
{
    if (program->loading.is_over)
        return;
#pragma omp parallel num_threads(program->threads)
    shared_work_join(&program->loading);
}

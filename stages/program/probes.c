#include "base/sort.h"
#include "formats/binary/symbol_names.h"
#include "stages/program/internal.h"

struct probe_loader {
    struct program *program;
    struct probe_descriptors descriptors;
    _Atomic(const struct name *) *names; // Of each descriptor, once it is needed.
    struct probe_forest forest;
    VECTOR(const struct function *) aliased; // Those that the symbols, and so the probes, know by another name.
};

static uint64_t guid_of(const struct name *likely, const char *text, size_t length)
{
    return likely->length == length && memcmp(likely->text, text, length) == 0 ? likely->guid : name_guid(text, length);
}

static void want_function(struct probe_loader *loader, const struct function *function)
{
    struct probe_forest *forest = &loader->forest;
    bool is_aliased = false;
    map_insert(&forest->wanted, &function->name->guid);
    for (size_t i = 0; i < function->range_count; i++) {
        uint64_t start = function->ranges[i]->start;
        struct symbol_span symbols = code_symbols_at(&loader->program->symbols, start);
        for (const struct symbol *symbol = symbols.begin; symbol < symbols.end; symbol++) {
            uint64_t guid = guid_of(function->name, symbol->name, strlen(symbol->name));
            *map_value(&forest->symbol_addresses, &guid) = start;
            if (!loader->program->uses_bare_symbols || symbol->type != STT_FUNC || !symbol->size)
                continue;
            guid = guid_of(function->name, symbol->name, probe_owner_name_length(symbol->name));
            map_insert(&forest->wanted, &guid);
            is_aliased |= guid != function->name->guid;
        }
    }
    if (is_aliased)
        vector_push(&loader->aliased, function);
}

// A kernel module may have a section for each function.
static bool read_sections(struct probe_loader *loader, bool are_descriptors, struct error *error)
{
    const struct elf_file *file = loader->program->probe_file;
    const char *name = are_descriptors ? ".pseudo_probe_desc" : ".pseudo_probe";
    for (size_t i = 0; i < file->sections.count; i++) {
        struct bytes contents;
        if (strcmp(file->sections.items[i].name, name) != 0)
            continue;
        if (!elf_section_contents(file, &file->sections.items[i], &contents, error))
            return false;
        if (are_descriptors ? !probe_descriptors_read(&loader->descriptors, contents, error)
                            : !probe_forest_scan(&loader->forest, contents, error))
            return fail_in(error, "%s: section %s", file->path, name);
    }
    return true;
}

static bool read_both_sections(struct probe_loader *loader, struct error *error)
{
    struct earliest_error failure = {0};
#pragma omp parallel for num_threads(loader->program->threads)
    for (size_t i = 0; i < 2; i++) {
        struct error section_error;
        if (!read_sections(loader, i == 1, &section_error))
            earliest_error_offer(&failure, i, &section_error);
    }
    return earliest_error_check(&failure, error);
}

// The compiler leaves some inlined functions without a descriptor. Their probes still count, under the best name known.
static const struct name *name_without_descriptor(struct program *program, uint64_t guid)
{
    const struct name *hash = name_intern_hash(program->names, guid);
    const struct function *function = function_named(program, hash);
    return function ? function->name : name_intern(program->names, hash->text, hash->length);
}

static void describe_frame(struct probe_loader *loader, struct probe_frame *frame)
{
    uint32_t index = map_find(&loader->descriptors.by_guid, &frame->guid);
    if (index == MAP_ABSENT) {
        frame->name = name_without_descriptor(loader->program, frame->guid);
        return;
    }
    const struct probe_descriptor *descriptor = &loader->descriptors.by_guid.entries[index].value;
    frame->checksum = descriptor->checksum;
    frame->name = loader->names[index];
    if (!frame->name) {
        frame->name = name_intern(loader->program->names, (const char *)descriptor->name.data, descriptor->name.size);
        loader->names[index] = frame->name;
    }
}

static bool is_lower(const struct probe *const *left, const struct probe *const *right)
{
    return (*left)->address < (*right)->address;
}

DEFINE_SORT(sort_probes, const struct probe *, is_lower)

static const struct probe_table *decode_trees(struct probe_loader *loader)
{
    const struct probe_forest *forest = &loader->forest;
    struct arena *arena = &loader->program->arena;
    struct probe_frame *frames = arena_array(arena, struct probe_frame, forest->frame_count);
    struct probe *probes = arena_array(arena, struct probe, forest->probe_count);
    const struct probe **by_address = arena_array(arena, const struct probe *, forest->probe_count);
    loader->names = allocate_zeroed(_Atomic(const struct name *), loader->descriptors.by_guid.count);
#pragma omp parallel for schedule(dynamic, 16) num_threads(loader->program->threads)
    for (size_t i = 0; i < forest->trees.count; i++) {
        const struct probe_tree *tree = &forest->trees.items[i];
        probe_forest_decode(forest, tree, frames, probes);
        for (size_t j = 0; j < tree->frame_count; j++)
            describe_frame(loader, &frames[tree->first_frame + j]);
        for (size_t j = 0; j < tree->probe_count; j++)
            by_address[tree->first_probe + j] = &probes[tree->first_probe + j];
        sort_probes(by_address + tree->first_probe, tree->probe_count);
    }
    // Linkers keep the trees in the order of the code, so this has little left to do.
    sort_probes(by_address, forest->probe_count);
    uint64_t *addresses = arena_array(arena, uint64_t, forest->probe_count);
    for (size_t i = 0; i < forest->probe_count; i++)
        addresses[i] = by_address[i]->address;
    // Probes that count from an unknown symbol lie far beyond the code, and would stretch the buckets.
    PARTITION_POINT(in_code, forest->probe_count, addresses[in_code] < loader->program->code_bounds.end);
    struct probe_table table = {
        frames,     forest->frame_count, probes,
        by_address, forest->probe_count, key_index_build(arena, addresses, sizeof *addresses, in_code)};
    return arena_copy(arena, &table, sizeof table);
}

static void adopt_probe_name(const struct probe_table *table, struct function *function)
{
    for (size_t i = 0; i < function->range_count; i++) {
        const struct function_range *range = function->ranges[i];
        size_t first = probe_position(table, range->start);
        if (!range->is_entry || first == table->probe_count || table->by_address[first]->address >= range->end)
            continue;
        const struct probe_frame *frame = table->by_address[first]->frame;
        while (frame->caller)
            frame = frame->caller;
        function->callee_name = frame->name;
        return;
    }
}

const struct probe_table *program_load_probes(struct program *program, const struct function *const *functions,
                                              size_t function_count, struct error *error)
{
    struct probe_loader loader = {.program = program};
    for (size_t i = 0; i < function_count; i++)
        want_function(&loader, functions[i]);
    const struct probe_table *table = read_both_sections(&loader, error) ? decode_trees(&loader) : NULL;
    for (size_t i = 0; table && i < loader.aliased.count; i++)
        adopt_probe_name(table, (struct function *)loader.aliased.items[i]); // The program owns it.
    vector_free(&loader.aliased);
    probe_forest_free(&loader.forest);
    free((void *)loader.names);
    map_free(&loader.descriptors.by_guid);
    return table;
}

size_t probe_position(const struct probe_table *table, uint64_t address)
{
    return address ? key_index_up_to(&table->addresses, address - 1) : 0;
}

const struct probe *call_probe_at(const struct probe_table *table, uint64_t address)
{
    for (size_t i = probe_position(table, address);
         i < table->addresses.count && key_index_key(&table->addresses, i) == address; i++)
        if (table->by_address[i]->kind != PROBE_BLOCK)
            return table->by_address[i];
    return NULL;
}

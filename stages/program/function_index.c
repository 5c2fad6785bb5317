// Functions by address and by name: those that the debug info has, and then the symbols that it does not cover.
#include "base/sort.h"
#include "formats/binary/symbol_names.h"
#include "stages/program/internal.h"

// Compilers list the part with the entry first, but tools that move code afterwards need not.
static uint64_t find_entry(const struct program *program, const struct address_range *ranges, size_t count)
{
    for (size_t i = 0; count > 1 && i < count; i++) {
        struct symbol_span symbols = code_symbols_at(&program->symbols, ranges[i].start);
        for (const struct symbol *symbol = symbols.begin; symbol < symbols.end; symbol++)
            if (symbol->type == STT_FUNC && !names_split_part(symbol->name))
                return ranges[i].start;
    }
    return ranges[0].start;
}

// g++ gives no linkage name to a function that is local to its file, though a profile must use the mangled one.
static const char *find_mangled_name(const struct program *program, const char *plain_name, uint64_t entry_address)
{
    const char *mangled = NULL;
    struct symbol_span symbols = code_symbols_at(&program->symbols, entry_address);
    for (const struct symbol *symbol = symbols.begin; symbol < symbols.end; symbol++) {
        if (strcmp(symbol->name, plain_name) == 0)
            return NULL;
        if (!mangled && symbol->type == STT_FUNC && strncmp(symbol->name, "_Z", 2) == 0)
            mangled = symbol->name;
    }
    return mangled;
}

static const struct name *name_body(struct program *program, const struct function_body *body)
{
    const struct dwarf_description *description = &body->entry->description;
    const char *mangled =
        description->has_linkage_name ? NULL : find_mangled_name(program, description->name, body->entry_address);
    if (mangled)
        return name_intern(program->names, mangled, source_name_length(mangled));
    return name_intern(program->names, description->name, profile_name_length(description->name));
}

void function_bodies_create(struct program *program, struct program_unit *unit)
{
    unit->bodies = allocate_zeroed(struct function_body, unit->found.functions.count);
    for (size_t i = 0; i < unit->found.functions.count; i++) {
        struct function_body *body = &unit->bodies[i];
        const struct dwarf_function *entry = &unit->found.functions.items[i];
        body->unit = unit;
        body->entry = entry;
        body->entry_address = find_entry(program, unit->found.ranges.items + entry->first_range, entry->range_count);
        body->name = name_body(program, body);
    }
}

// The first range at an address wins. Of functions that a linker folded, that is the one whose lines are found. An
// assembler's aliases share their lines, and there LLVM's tools use the last name.
static void add_unit_ranges(struct function_index *index, const struct program_unit *unit)
{
    size_t count = unit->found.functions.count;
    for (size_t i = 0; i < count; i++) {
        struct function_body *body = &unit->bodies[dwarf_unit_is_assembly(unit->entries) ? count - 1 - i : i];
        for (size_t j = 0; j < body->entry->range_count; j++) {
            struct address_range range = unit->found.ranges.items[body->entry->first_range + j];
            struct known_range known = {
                {range.start, range.end, NULL, range.start == body->entry_address}, body->name, body};
            vector_push(&index->ranges, known);
        }
    }
}

static bool starts_earlier(const struct range_start *left, const struct range_start *right)
{
    return left->start < right->start;
}

DEFINE_SORT(sort_starts, struct range_start, starts_earlier)

// Also takes in the ranges from `first` on.
static void sort_by_start(struct function_index *index, size_t first)
{
    for (size_t i = first; i < index->ranges.count; i++)
        vector_push(&index->by_start,
                    (struct range_start){index->ranges.items[i].range.start, &index->ranges.items[i]});
    struct range_start *starts = index->by_start.items;
    sort_starts(starts, index->by_start.count);
    size_t kept = 0;
    for (size_t i = 0; i < index->by_start.count; i++)
        if (!kept || starts[i].start != starts[kept - 1].start)
            starts[kept++] = starts[i];
    index->by_start.count = kept;
}

// Where GCC finds two functions identical, it makes one a call to the other, and then gives it no addresses in the
// debug info. Only its symbol tells where it is entered.
static const struct name *name_bare_symbol(struct program *program, const struct symbol *symbol)
{
    if (program->uses_bare_symbols)
        return name_intern(program->names, symbol->name, probe_owner_name_length(symbol->name));
    if (!program->facts.uses_probes && unit_at(&program->compiled, symbol->address))
        return name_intern(program->names, symbol->name, source_name_length(symbol->name));
    return NULL;
}

// There must be room for them all, since the sorted list points into the ranges.
static void add_bare_ranges(struct program *program)
{
    struct function_index *index = &program->index;
    size_t next = 0;
    uint64_t covered_to = 0;
    for (size_t i = 0; i < program->symbols.sorted.count; i++) {
        const struct symbol *symbol = &program->symbols.sorted.items[i];
        for (; next < index->by_start.count && index->by_start.items[next].start <= symbol->address; next++)
            covered_to = index->by_start.items[next].range->range.end;
        if (symbol->type != STT_FUNC || !symbol->size || symbol->address < covered_to)
            continue;
        covered_to = saturating_add(symbol->address, symbol->size);
        struct function_range range = {symbol->address, covered_to, .is_entry = !names_split_part(symbol->name)};
        vector_push(&index->ranges, (struct known_range){range, name_bare_symbol(program, symbol), .body = NULL});
    }
}

// Without first lines there are no line offsets, but probes need none.
static bool is_in_use(const struct program *program, const struct known_range *known)
{
    if (!known->body)
        return known->name != NULL;
    return known->body->unit->gap == GAP_NONE || program->facts.uses_probes;
}

// Yields each range's place among the functions. In a large program every name and slot misses the cache, so the names
// are fetched in a loop of their own, where the misses overlap.
static uint32_t *add_functions(struct program *program)
{
    struct function_index *index = &program->index;
    const struct known_range *ranges = index->ranges.items;
    uint64_t *guids = allocate(uint64_t, index->ranges.count);
    uint32_t *places = allocate(uint32_t, index->ranges.count);
    for (size_t i = 0; i < index->ranges.count; i++)
        guids[i] = ranges[i].name ? ranges[i].name->guid : 0;
    for (size_t i = 0; i < index->ranges.count; i++) {
        places[i] = is_in_use(program, &ranges[i]) ? map_insert(&index->functions, &guids[i]) : MAP_ABSENT;
        if (places[i] == MAP_ABSENT)
            continue;
        struct function *function = &index->functions.entries[places[i]].value;
        if (!function->range_count++)
            *function = (struct function){ranges[i].name, ranges[i].name, .range_count = 1, .is_bare = !ranges[i].body};
    }
    free(guids);
    return places;
}

static void group_by_name(struct program *program)
{
    struct function_index *index = &program->index;
    uint32_t *places = add_functions(program);
    index->grouped = allocate(const struct function_range *, index->ranges.count);
    index->all = allocate(const struct function *, index->functions.count);
    for (size_t i = 0, first = 0; i < index->functions.count; i++) {
        struct function *function = &index->functions.entries[i].value;
        index->all[i] = function;
        function->ranges = index->grouped + first;
        first += function->range_count;
        function->range_count = 0;
    }
    for (size_t i = 0; i < index->ranges.count; i++) {
        struct known_range *known = &index->ranges.items[i];
        if (places[i] == MAP_ABSENT)
            continue;
        struct function *function = &index->functions.entries[places[i]].value;
        index->grouped[(size_t)(function->ranges - index->grouped) + function->range_count++] = &known->range;
        known->range.function = function;
    }
    free(places);
}

void function_index_build(struct program *program)
{
    struct function_index *index = &program->index;
    size_t most_ranges = program->symbols.sorted.count;
    for (size_t i = 0; i < program->units.count; i++)
        most_ranges += program->units.items[i]->found.ranges.count;
    vector_reserve(&index->ranges, most_ranges);
    for (size_t i = 0; i < program->units.count; i++)
        add_unit_ranges(index, program->units.items[i]);
    size_t described = index->ranges.count;
    sort_by_start(index, 0);
    add_bare_ranges(program);
    sort_by_start(index, described);
    index->starts =
        key_index_build(&index->arena, index->by_start.items, sizeof(struct range_start), index->by_start.count);
    group_by_name(program);
}

void function_index_free(struct function_index *index)
{
    vector_free(&index->ranges);
    vector_free(&index->by_start);
    arena_free(&index->arena);
    map_free(&index->functions);
    free((void *)index->grouped);
    free((void *)index->all);
}

const struct known_range *known_range_before(struct program *program, uint64_t address)
{
    if (!program->loading.is_over)
        shared_work_join(&program->loading);
    size_t next = key_index_up_to(&program->index.starts, address);
    return next ? program->index.by_start.items[next - 1].range : NULL;
}

const struct function_range *function_range_at(struct program *program, uint64_t address)
{
    const struct known_range *known = known_range_before(program, address);
    return known && known->range.function && address < known->range.end ? &known->range : NULL;
}

const struct function *function_named(struct program *program, const struct name *name)
{
    shared_work_join(&program->loading);
    uint32_t found = map_find(&program->index.functions, &name->guid);
    return found == MAP_ABSENT ? NULL : program->index.all[found];
}

const struct function *const *program_all_functions(struct program *program, size_t *count)
{
    program_finish_loading(program);
    *count = program->index.functions.count;
    return program->index.all;
}

bool program_main_is_undescribed(struct program *program)
{
    bool has_main = false;
    for (size_t i = 0; i < program->symbols.sorted.count; i++) {
        const struct symbol *symbol = &program->symbols.sorted.items[i];
        if (!names_main(symbol->name))
            continue;
        if (function_range_at(program, symbol->address))
            return false;
        has_main = true;
    }
    return has_main;
}

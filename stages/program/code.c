#include "base/sort.h"
#include "stages/program/internal.h"

enum { TYPICAL_INSTRUCTION_SIZE = 3 };

struct code_section {
    const char *name;
    uint64_t address;
    struct bytes bytes;
};

static void add_piece(struct program *program, const struct code_section *section, uint64_t start, uint64_t end)
{
    size_t offset = start - section->address;
    struct bytes bytes = {section->bytes.data + offset, section->bytes.size - offset};
    vector_push(&program->pieces, (struct code_piece){.start = start, .bytes = bytes, .length = end - start});
}

static void cut_section(struct program *program, const struct code_section *section, struct address_range range)
{
    if (!program->symbols.sorted.count) {
        add_piece(program, section, range.start, range.end);
        return;
    }
    struct symbol_span symbols = code_symbols_within(&program->symbols, range.start, range.end);
    for (const struct symbol *symbol = symbols.begin; symbol < symbols.end; symbol++) {
        uint64_t end = symbol + 1 < symbols.end ? symbol[1].address : range.end;
        if (symbol->address < end)
            add_piece(program, section, symbol->address, end);
    }
}

static bool is_lower(const struct code_section *left, const struct code_section *right)
{
    return left->address < right->address;
}

DEFINE_SORT(sort_sections, struct code_section, is_lower)

static void cut_sections(struct program *program, const struct code_section *sections, size_t count)
{
    vector_reserve(&program->pieces, program->symbols.sorted.count);
    struct address_range *bounds = &program->code_bounds;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = sections[i].address;
        struct address_range range = {MAX(address, bounds->end), saturating_add(address, sections[i].bytes.size)};
        if (range.start >= range.end) // An overlay.
            continue;
        *bounds = (struct address_range){i ? bounds->start : range.start, range.end};
        if (strcmp(sections[i].name, ".plt") != 0)
            cut_section(program, &sections[i], range);
    }
}

bool code_pieces_find(struct program *program, struct error *error)
{
    VECTOR(struct code_section) sections = {0};
    bool is_read = true;
    for (size_t i = 0; is_read && i < program->binary.sections.count; i++) {
        struct elf_section *section = &program->binary.sections.items[i];
        struct bytes bytes = {0};
        is_read = !elf_section_is_code(section) || elf_section_contents(&program->binary, section, &bytes, error);
        if (bytes.size)
            vector_push(&sections, (struct code_section){section->name, section->header.sh_addr, bytes});
    }
    sort_sections(sections.items, sections.count);
    cut_sections(program, sections.items, sections.count);
    vector_free(&sections);
    return is_read;
}

static const void *decode_piece(struct program *program, void *subject, struct arena *arena)
{
    const struct code_piece *piece = subject;
    struct instructions decoded = {0};
    vector_reserve(&decoded, piece->length / TYPICAL_INSTRUCTION_SIZE);
    (program->facts.machine == EM_X86_64 ? x86_decode : aarch64_decode)(piece->bytes, piece->length, piece->start,
                                                                        &decoded);
    // Where a module's branches to the kernel go is settled when it is loaded, and may be patched after that.
    for (size_t i = 0; program->facts.is_kernel_module && i < decoded.count; i++)
        decoded.items[i].is_direct &= instruction_target(&decoded.items[i]) >= MODULE_BASE;
    struct instruction_run *run = arena_array(arena, struct instruction_run, 1);
    run->items = arena_copy(arena, decoded.items, decoded.count * sizeof *decoded.items);
    run->count = decoded.count;
    vector_free(&decoded);
    return run;
}

static const struct instruction_run *run_of(struct program *program, size_t index)
{
    struct code_piece *piece = &program->pieces.items[index];
    return lazily(program, &piece->run, decode_piece, piece);
}

// The first piece that ends after the address.
static size_t piece_reaching(const struct program *program, uint64_t address)
{
    const struct code_piece *pieces = program->pieces.items;
    PARTITION_POINT(index, program->pieces.count, pieces[index].start + pieces[index].length <= address);
    return index;
}

static size_t count_before(const struct instruction_run *run, uint64_t address)
{
    PARTITION_POINT(index, run->count, run->items[index].address < address);
    return index;
}

struct instruction_run code_run_from(struct program *program, uint64_t address)
{
    for (size_t piece = piece_reaching(program, address); piece < program->pieces.count; piece++) {
        const struct instruction_run *run = run_of(program, piece);
        size_t first = count_before(run, address);
        if (first < run->count)
            return (struct instruction_run){run->items + first, run->count - first};
    }
    return (struct instruction_run){0};
}

const struct instruction *code_at_or_after(struct program *program, uint64_t address)
{
    return code_run_from(program, address).items;
}

const struct instruction *code_at(struct program *program, uint64_t address)
{
    if (address < program->code_bounds.start)
        return NULL;
    const struct instruction *instruction = code_at_or_after(program, address);
    return instruction && instruction->address == address ? instruction : NULL;
}

const struct instruction *code_before(struct program *program, uint64_t address)
{
    size_t reaching = piece_reaching(program, address);
    for (size_t piece = MIN(reaching + 1, program->pieces.count); piece > 0; piece--) {
        const struct instruction_run *run = run_of(program, piece - 1);
        size_t count = count_before(run, address);
        if (count)
            return &run->items[count - 1];
    }
    return NULL;
}

bool code_falls_through(struct program *program, uint64_t start, uint64_t end)
{
    if (start > end)
        return false;
    for (struct instruction_run run; (run = code_run_from(program, start)).count;) {
        for (size_t i = 0; i < run.count; i++) {
            if (run.items[i].address >= end)
                return true;
            if (run.items[i].kind >= INSTRUCTION_DIRECT_JUMP)
                return false;
        }
        start = run.items[run.count - 1].address + 1;
    }
    return false;
}

#include "base/sort.h"
#include "stages/program/internal.h"

enum { TYPICAL_INSTRUCTION_SIZE = 3 };

static void add_piece(struct program *program, const struct elf_section *section, uint64_t start, uint64_t end)
{
    size_t offset = start - section->header.sh_addr;
    struct bytes bytes = {section->stored.data + offset, section->stored.size - offset};
    vector_push(&program->pieces, (struct code_piece){.start = start, .bytes = bytes, .length = end - start});
}

static void cut_section(struct program *program, const struct elf_section *section, struct address_range range)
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

static bool is_lower(const struct elf_section *const *left, const struct elf_section *const *right)
{
    return (*left)->header.sh_addr < (*right)->header.sh_addr;
}

DEFINE_SORT(sort_sections, const struct elf_section *, is_lower)

void code_pieces_find(struct program *program)
{
    VECTOR(const struct elf_section *) sections = {0};
    for (size_t i = 0; i < program->binary.sections.count; i++) {
        const struct elf_section *section = &program->binary.sections.items[i];
        if (elf_section_is_code(section) && section->stored.size)
            vector_push(&sections, section);
    }
    sort_sections(sections.items, sections.count);
    vector_reserve(&program->pieces, program->symbols.sorted.count);
    struct address_range *bounds = &program->code_bounds;
    for (size_t i = 0; i < sections.count; i++) {
        const struct elf_section *section = sections.items[i];
        uint64_t address = section->header.sh_addr;
        struct address_range range = {MAX(address, bounds->end), saturating_add(address, section->stored.size)};
        if (range.start >= range.end) // An overlay.
            continue;
        *bounds = (struct address_range){i ? bounds->start : range.start, range.end};
        if (strcmp(section->name, ".plt") != 0)
            cut_section(program, section, range);
    }
    vector_free(&sections);
}

static const void *decode_piece(struct program *program, void *subject, struct arena *arena)
{
    const struct code_piece *piece = subject;
    struct instructions decoded = {0};
    vector_reserve(&decoded, piece->length / TYPICAL_INSTRUCTION_SIZE);
    (program->facts.machine == EM_X86_64 ? x86_decode : aarch64_decode)(piece->bytes, piece->length, piece->start,
                                                                        &decoded);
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

bool code_direct_target(struct program *program, const struct instruction *instruction, uint64_t *target)
{
    *target = instruction_target(instruction);
    // A module's targets are filled in when it is loaded.
    return instruction->is_direct && !program->facts.is_kernel_module;
}

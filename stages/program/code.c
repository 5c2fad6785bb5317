#include "base/sort.h"
#include "stages/program/internal.h"

enum { TYPICAL_INSTRUCTION_SIZE = 3, BLOCK_SIZE = 32 };

// Where instructions start in some bytes of code, so that finding one takes no search.
struct start_block {
    uint32_t starts; // A bit for each byte.
    uint32_t count_before;
};

struct decoded_piece {
    struct instruction_run run;
    struct start_block blocks[];
};

struct code_section {
    const char *name;
    uint64_t address;
    struct bytes bytes;
};

static void add_piece(struct program *program, const struct code_section *section, uint64_t start, uint64_t end)
{
    size_t offset = start - section->address;
    struct bytes bytes = {section->bytes.data + offset, section->bytes.size - offset};
    vector_push(&program->pieces, (struct code_piece){.start = start, .end = end, .bytes = bytes});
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
    program->piece_ends =
        key_index_build(&program->arena, program->pieces.items, sizeof(struct code_piece), program->pieces.count);
    return is_read;
}

// Where the CPU may lack the instruction, the compiler's built-in is a call.
static inline uint32_t count_bits(uint32_t bits)
{
    bits -= (bits >> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
    return (((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24;
}

static const struct decoded_piece *index_instructions(const struct code_piece *piece, struct instruction_run run,
                                                      struct arena *arena)
{
    size_t block_count = howmany(piece->end - piece->start, BLOCK_SIZE);
    struct decoded_piece *decoded = arena_take(arena, sizeof *decoded + (block_count * sizeof *decoded->blocks));
    decoded->run = (struct instruction_run){arena_copy(arena, run.items, run.count * sizeof *run.items), run.count};
    struct start_block *blocks = memset(decoded->blocks, 0, block_count * sizeof *blocks);
    for (size_t i = 0; i < run.count; i++) {
        size_t offset = run.items[i].address - piece->start;
        blocks[offset / BLOCK_SIZE].starts |= UINT32_C(1) << (offset % BLOCK_SIZE);
    }
    for (size_t i = 1; i < block_count; i++)
        blocks[i].count_before = blocks[i - 1].count_before + count_bits(blocks[i - 1].starts);
    return decoded;
}

static const void *decode_piece(struct program *program, void *subject, struct arena *arena)
{
    const struct code_piece *piece = subject;
    size_t length = piece->end - piece->start;
    struct instructions found = {0};
    vector_reserve(&found, length / TYPICAL_INSTRUCTION_SIZE);
    (program->facts.machine == EM_X86_64 ? x86_decode : aarch64_decode)(piece->bytes, length, piece->start, &found);
    // Where a module's branches to the kernel go is settled when it is loaded, and may be patched after that.
    for (size_t i = 0; program->facts.is_kernel_module && i < found.count; i++)
        found.items[i].is_direct &= instruction_target(&found.items[i]) >= MODULE_BASE;
    const void *decoded = index_instructions(piece, (struct instruction_run){found.items, found.count}, arena);
    vector_free(&found);
    return decoded;
}

// Also tells how many of the piece's instructions start before the address.
static inline const struct instruction_run *run_around(struct program *program, size_t index, uint64_t address,
                                                       size_t *count_before)
{
    struct code_piece *piece = &program->pieces.items[index];
    const struct decoded_piece *decoded = lazily(program, &piece->decoded, decode_piece, piece);
    if (address < piece->start || address >= piece->end) {
        *count_before = address < piece->start ? 0 : decoded->run.count;
    } else {
        size_t offset = address - piece->start;
        struct start_block block = decoded->blocks[offset / BLOCK_SIZE];
        *count_before = block.count_before + count_bits(block.starts & ((UINT32_C(1) << (offset % BLOCK_SIZE)) - 1));
    }
    return &decoded->run;
}

struct instruction_run code_run_from(struct program *program, uint64_t address)
{
    for (size_t piece = key_index_up_to(&program->piece_ends, address); piece < program->pieces.count; piece++) {
        size_t first = 0;
        const struct instruction_run *run = run_around(program, piece, address, &first);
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
    if (address < program->code_bounds.start || address == ADDRESS_OUTSIDE)
        return NULL;
    const struct instruction *instruction = code_at_or_after(program, address);
    return instruction && instruction->address == address ? instruction : NULL;
}

const struct instruction *code_before(struct program *program, uint64_t address)
{
    size_t reaching = key_index_up_to(&program->piece_ends, address);
    for (size_t piece = MIN(reaching + 1, program->pieces.count); piece > 0; piece--) {
        size_t count = 0;
        const struct instruction_run *run = run_around(program, piece - 1, address, &count);
        if (count)
            return &run->items[count - 1];
    }
    return NULL;
}

bool code_falls_through(struct program *program, uint64_t start, uint64_t end)
{
    if (start > end)
        return false;
    struct code_walk walk = code_walk_over(program, start, UINT64_MAX);
    const struct instruction *at = code_walk_next(&walk);
    while (at && at->address < end && at->kind < INSTRUCTION_DIRECT_JUMP)
        at = code_walk_next(&walk);
    return at && at->address >= end;
}

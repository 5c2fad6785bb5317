#include <inttypes.h>

#include "stages/program/identity.h"
#include "stages/program/internal.h"

// Profiles count offsets from a page of this size, whatever the machine's is.
enum { BASE_PAGE = 0x1000 };

static bool check_kind(const struct elf_file *binary, struct error *error)
{
    const char *path = binary->path;
    if (binary->machine != EM_X86_64 && binary->machine != EM_AARCH64)
        return fail(error, "%s: built for ELF machine %" PRIu16 "; the supported architectures are x86-64 and AArch64",
                    path, binary->machine);
    if (binary->type != ET_EXEC && binary->type != ET_DYN && !binary->is_kernel_module)
        return fail(error, "%s: %s, not a linked program, a shared library or a kernel module", path,
                    binary->type == ET_REL ? "an object file" : "a core dump or another kind of ELF file");
    if (binary_has_code(binary))
        return true;
    if (elf_file_has_dwarf(binary))
        return fail(error,
                    "%s: holds only debug info and no code; give it as --debug-binary, and the program as --binary",
                    path);
    return fail(error, "%s: has no sections of code", path);
}

static bool read_segments(struct program *program, struct error *error)
{
    const struct elf_file *binary = &program->binary;
    for (size_t i = 0; i < binary->loaded_segments.count; i++) {
        const Elf64_Phdr *segment = &binary->loaded_segments.items[i];
        if (segment->p_flags & PF_X)
            vector_push(&program->code_segments,
                        (struct segment){segment->p_vaddr, segment->p_offset, segment->p_filesz});
    }
    if (!program->code_segments.count)
        return fail(error, "%s: has no executable segment", binary->path);
    struct program_facts *facts = &program->facts;
    facts->code_segments = program->code_segments.items;
    facts->code_segment_count = program->code_segments.count;
    facts->first_code_page = facts->code_segments[0].address & -(uint64_t)BASE_PAGE;
    // llvm-profgen's offsets pass over a segment on page 0, and its text must mean the same here.
    for (size_t i = 0; i < binary->loaded_segments.count && !facts->first_loaded_page; i++)
        facts->first_loaded_page = binary->loaded_segments.items[i].p_vaddr & -(uint64_t)BASE_PAGE;
    return true;
}

static bool has_probes(const struct elf_file *file)
{
    return elf_file_section(file, ".pseudo_probe") && elf_file_section(file, ".pseudo_probe_desc");
}

static void choose_probes(struct program *program, const struct program_options *options)
{
    if (has_probes(&program->binary))
        program->probe_file = &program->binary;
    else if (has_probes(&program->debug_file))
        program->probe_file = &program->debug_file;
    program->facts.has_debug_info = program->sources[SOURCE_MAIN].elf != NULL;
    program->facts.uses_probes = program->probe_file && !options->ignore_probes;
    program->uses_bare_symbols = program->facts.uses_probes && !options->ignore_bare_symbols;
}

// A separate debug file keeps the whole table, whatever was stripped from the binary.
static void read_symbols(struct program *program)
{
    bool debug_file_has_more = elf_symbol_count(&program->debug_file) > elf_symbol_count(&program->binary);
    code_symbols_read(&program->symbols, debug_file_has_more ? &program->debug_file : &program->binary);
    program->facts.has_flow_sensitive_discriminators = program->symbols.has_flow_sensitive_discriminators;
}

static bool check_debug_info(const struct program *program, const struct program_options *options, struct error *error)
{
    bool has_symbols = program->symbols.sorted.count;
    if (program->sources[SOURCE_MAIN].elf || (has_symbols && (program->facts.uses_probes || options->code_suffices)))
        return true;
    const char *path = options->debug_path ? options->debug_path : options->path;
    return fail(error, "%s: %s; compile with -g, or name the file that has it with --debug-binary or --debug-dir", path,
                has_symbols ? "has no debug info" : "is stripped and has no debug info");
}

static bool open_files(struct program *program, const struct program_options *options, struct error *error)
{
    struct elf_file *binary = &program->binary;
    if (!elf_file_open(binary, options->path, error) || !check_kind(binary, error) || !read_segments(program, error) ||
        !debug_files_open(program, options, error))
        return false;
    choose_probes(program, options);
    read_symbols(program);
    if (!check_debug_info(program, options, error) || !code_pieces_find(program, error))
        return false;
    binary_identity(binary, &program->identity);
    struct program_facts *facts = &program->facts;
    facts->path = binary->path;
    facts->build_id = binary->build_id;
    facts->identity = buffer_bytes(&program->identity);
    facts->machine = binary->machine;
    facts->is_position_independent = binary->type != ET_EXEC;
    facts->is_kernel_module = binary->is_kernel_module;
    return true;
}

struct program *program_open(const struct program_options *options, struct name_pool *names, struct error *error)
{
    struct program *program = allocate_zeroed(struct program, 1);
    program->names = names;
    program->threads = MAX(options->threads, 1);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_init(&program->stripes[i].lock, NULL);
    loading_init(program);
    if (open_files(program, options, error))
        return program;
    program_close(program);
    return NULL;
}

void program_close(struct program *program)
{
    if (!program)
        return;
    loading_deinit(program);
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        pthread_mutex_destroy(&program->stripes[i].lock);
        arena_free(&program->stripes[i].arena);
    }
    arena_free(&program->arena);
    vector_free(&program->pieces);
    vector_free(&program->symbols.sorted);
    vector_free(&program->code_segments);
    buffer_free(&program->identity);
    elf_file_close(&program->package_file);
    elf_file_close(&program->alternate_file);
    elf_file_close(&program->debug_file);
    elf_file_close(&program->binary);
    free(program);
}

uint64_t code_address_at_offset(const struct program_facts *facts, uint64_t offset)
{
    for (size_t i = facts->code_segment_count; i-- > 0;)
        if (offset - facts->code_segments[i].file_offset <= facts->code_segments[i].size)
            return offset - facts->code_segments[i].file_offset + facts->code_segments[i].address;
    return ADDRESS_OUTSIDE;
}

const struct program_facts *program_facts(const struct program *program)
{
    return &program->facts;
}

bool program_symbol_address(const struct program *program, const char *name, uint64_t *address)
{
    for (size_t i = 0; i < program->symbols.sorted.count; i++) {
        if (strcmp(program->symbols.sorted.items[i].name, name) == 0) {
            *address = program->symbols.sorted.items[i].address;
            return true;
        }
    }
    return false;
}

bool program_check(const struct program *program, struct error *error)
{
    return earliest_error_check(&program->damage, error);
}

const void *decode_once(struct program *program, lazy_result *result,
                        const void *(*decode)(struct program *, void *subject, struct arena *), void *subject)
{
    struct stripe *stripe = &program->stripes[mix_bits((uintptr_t)result) % STRIPE_COUNT];
    pthread_mutex_lock(&stripe->lock);
    const void *decoded = atomic_load_explicit(result, memory_order_relaxed);
    if (!decoded) {
        decoded = decode(program, subject, &stripe->arena);
        atomic_store_explicit(result, decoded, memory_order_release);
    }
    pthread_mutex_unlock(&stripe->lock);
    return decoded;
}

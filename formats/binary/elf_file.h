// The headers of a 64-bit little-endian ELF file, and the bytes of its sections. An open file holds no descriptor and
// no handle of libelf, so threads may share it.
#pragma once

#include <elf.h>

#include "base/cursor.h"
#include "base/error.h"

// A kernel module has no addresses of its own. Its code is laid out from here in the kernel's order.
enum { MODULE_BASE = 0x1000 };

// A part of a compressed section that inflates without the others.
struct section_shard {
    struct bytes stream;
    uint8_t *target;
    size_t size;
    bool is_deflate, is_whole;
    uint32_t checksum;
};

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct bytes stored;      // As the file has them; empty if it has only the header.
    struct bytes relocations; // Only in a kernel module.
    struct bytes unpacked;    // Owned; the memory of a section that has to be inflated or relocated.
    VECTOR(struct section_shard) shards;
    _Atomic size_t inflated_so_far; // Only if it is reserved.
    bool is_reserved, is_ready;
};

// All zeros is a closed file.
struct elf_file {
    char *path;
    struct bytes image;
    bool is_mapped;
    uint16_t type, machine;
    bool is_kernel_module;
    struct bytes build_id;
    VECTOR(struct elf_section) sections;
    VECTOR(Elf64_Phdr) loaded_segments;
    struct bytes symbol_entries, symbol_names, long_section_indexes;
};

// A file that fails is left closed. `image` must outlive the file.
bool elf_file_open(struct elf_file *file, const char *path, struct error *error);
bool elf_file_parse(struct elf_file *file, const char *path, struct bytes image, struct error *error);
void elf_file_close(struct elf_file *file);

// The first section of that name with bytes in the file, or null. `.debug_x` also finds `.zdebug_x`.
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

// Inflates and relocates as needed; a null section is empty. Threads may do this at once for different sections.
bool elf_section_contents(const struct elf_file *file, struct elf_section *section, struct bytes *contents,
                          struct error *error);

static inline bool elf_section_is_code(const struct elf_section *section)
{
    uint64_t flags = SHF_ALLOC | SHF_EXECINSTR;
    return (section->header.sh_flags & flags) == flags && section->header.sh_size;
}

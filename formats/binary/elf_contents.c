// The bytes of a section as a reader needs them: inflated and, in a kernel module, relocated.
#include "formats/binary/elf_compression.h"
#include "formats/binary/elf_symbols.h"

// Debug info needs addresses, and branches their distances. Other kinds only locate variables.
static void apply_x86(uint64_t type, struct cursor place, uint64_t value, uint64_t distance)
{
    if (type == R_X86_64_64 && place.left >= sizeof(uint64_t))
        memcpy((uint8_t *)place.at, &value, sizeof(uint64_t));
    else if (type == R_X86_64_32)
        memcpy((uint8_t *)place.at, &value, sizeof(uint32_t));
    else if (type == R_X86_64_PC32 || type == R_X86_64_PLT32)
        memcpy((uint8_t *)place.at, &distance, sizeof(uint32_t));
}

static void apply_aarch64(uint64_t type, struct cursor place, uint64_t value, uint64_t distance)
{
    enum { BRANCH_DISTANCE = (1 << 26) - 1 };
    uint8_t *bytes = (uint8_t *)place.at;
    if (type == R_AARCH64_ABS64 && place.left >= sizeof(uint64_t)) {
        memcpy(bytes, &value, sizeof(uint64_t));
    } else if (type == R_AARCH64_ABS32) {
        memcpy(bytes, &value, sizeof(uint32_t));
    } else if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26) {
        uint32_t word = cursor_u32(&place) | ((distance / sizeof word) & BRANCH_DISTANCE);
        memcpy(bytes, &word, sizeof word);
    }
}

// What the module does not define is at address zero.
static bool relocate(const struct elf_file *file, struct elf_section *section, struct error *error)
{
    if (!section->unpacked.data) {
        section->unpacked = (struct bytes){allocate(uint8_t, section->stored.size), section->stored.size};
        memcpy((uint8_t *)section->unpacked.data, section->stored.data, section->stored.size);
    }
    for (size_t i = 0; i < section->relocations.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, section->relocations.data + (i * sizeof relocation), sizeof relocation);
        struct cursor place = cursor_from(section->unpacked, relocation.r_offset);
        if (ELF64_R_SYM(relocation.r_info) >= elf_symbol_count(file) || place.overrun)
            return fail(error, "relocation %zu is damaged", i);
        uint64_t value = elf_symbol_at(file, ELF64_R_SYM(relocation.r_info)).address;
        value += (uint64_t)relocation.r_addend;
        if (place.left >= sizeof(uint32_t))
            (file->machine == EM_X86_64 ? apply_x86 : apply_aarch64)(
                ELF64_R_TYPE(relocation.r_info), place, value, value - section->header.sh_addr - relocation.r_offset);
    }
    return true;
}

static bool unpack(const struct elf_file *file, struct elf_section *section, struct error *error)
{
    return elf_section_inflate(section, error) && (!section->relocations.size || relocate(file, section, error));
}

bool elf_section_contents(const struct elf_file *file, struct elf_section *section, struct bytes *contents,
                          struct error *error)
{
    *contents = (struct bytes){0};
    if (!section || !section->stored.size)
        return true;
    if (!section->is_ready && !unpack(file, section, error))
        return fail_in(error, "%s: section %s", file->path, section->name);
    section->is_ready = true;
    *contents = section->unpacked.data ? section->unpacked : section->stored;
    return true;
}

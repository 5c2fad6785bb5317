#include "formats/binary/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

enum { NOTE_ALIGNMENT = 4, LARGEST_MODULE_ALIGNMENT = 1 << 21 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool fail_in_libelf(const struct elf_file *file, struct error *error)
{
    return fail(error, "%s: damaged ELF headers: %s", file->path, elf_errmsg(-1));
}

static bool check_within_file(const struct elf_file *file, uint64_t offset, uint64_t size, const char *what,
                              struct error *error)
{
    if (saturating_add(offset, size) <= file->image.size)
        return true;
    return fail(error, "%s: the file is truncated: it ends at byte %zu, before the end of %s", file->path,
                file->image.size, what);
}

// Distributions ship kernel modules in these forms.
static const char *compressor_of(struct bytes image)
{
    static const char *const magics[][2] = {{"\3757zXZ", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\x1f\x8b", "gzip"}};
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (image.size >= strlen(magics[i][0]) && memcmp(image.data, magics[i][0], strlen(magics[i][0])) == 0)
            return magics[i][1];
    return NULL;
}

static bool check_identification(const struct elf_file *file, struct error *error)
{
    struct bytes image = file->image;
    if (!image.size)
        return fail(error, "%s: the file is empty", file->path);
    if (image.size >= 2 && memcmp(image.data, "MZ", 2) == 0)
        return fail(error, "%s: not an ELF file; COFF and PE binaries are not supported", file->path);
    const char *compressor = compressor_of(image);
    if (compressor)
        return fail(error, "%s: compressed with %s, not an ELF file; decompress it first", file->path, compressor);
    if (image.size < SELFMAG || memcmp(image.data, ELFMAG, SELFMAG) != 0)
        return fail(error, "%s: not an ELF file", file->path);
    if (!check_within_file(file, 0, sizeof(Elf64_Ehdr), "the ELF header", error))
        return false;
    if (image.data[EI_DATA] != ELFDATA2LSB || image.data[EI_CLASS] != ELFCLASS64)
        return fail(error, "%s: a %s ELF file; the supported architectures are x86-64 and AArch64", file->path,
                    image.data[EI_DATA] == ELFDATA2LSB ? "32-bit" : "big-endian");
    return true;
}

static void find_build_id(struct elf_file *file, struct bytes notes)
{
    for (struct cursor cursor = cursor_over(notes); cursor.left && !file->build_id.size;) {
        uint32_t name_size = cursor_u32(&cursor);
        uint32_t value_size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct bytes name = cursor_bytes(&cursor, name_size);
        cursor_skip(&cursor, -name_size % NOTE_ALIGNMENT);
        struct bytes value = cursor_bytes(&cursor, value_size);
        cursor_skip(&cursor, -value_size % NOTE_ALIGNMENT);
        if (type == NT_GNU_BUILD_ID && name.size == sizeof ELF_NOTE_GNU && !memcmp(name.data, ELF_NOTE_GNU, name.size))
            file->build_id = value;
    }
}

static void note_symbol_table(struct elf_file *file, const struct elf_section *section)
{
    if (section->header.sh_type == SHT_SYMTAB && section->header.sh_link < file->sections.count) {
        file->symbol_entries = section->stored;
        file->symbol_names = file->sections.items[section->header.sh_link].stored;
    } else if (section->header.sh_type == SHT_SYMTAB_SHNDX) {
        file->long_section_indexes = section->stored;
    }
}

static bool read_sections(struct elf_file *file, Elf *elf, struct error *error)
{
    size_t count = 0;
    size_t names_index = 0;
    if (elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names_index))
        return fail_in_libelf(file, error);
    for (size_t i = 0; i < count; i++) {
        struct elf_section section = {0};
        if (!gelf_getshdr(elf_getscn(elf, i), &section.header))
            return fail_in_libelf(file, error);
        const Elf64_Shdr *header = &section.header;
        if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL) {
            if (!check_within_file(file, header->sh_offset, header->sh_size, "a section", error))
                return false;
            section.stored = (struct bytes){file->image.data + header->sh_offset, header->sh_size};
        }
        if (header->sh_type == SHT_NOTE)
            find_build_id(file, section.stored);
        vector_push(&file->sections, section);
    }
    // libelf's own strings would end with its handle.
    struct bytes names = names_index < count ? file->sections.items[names_index].stored : (struct bytes){0};
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &file->sections.items[i];
        section->name = string_at(names, section->header.sh_name);
        if (!section->name)
            return fail(error, "%s: damaged ELF headers: section %zu has no name", file->path, i);
        file->is_kernel_module |= file->type == ET_REL && strcmp(section->name, ".modinfo") == 0;
        note_symbol_table(file, section);
    }
    return true;
}

static bool read_segments(struct elf_file *file, Elf *elf, struct error *error)
{
    size_t count = 0;
    if (elf_getphdrnum(elf, &count))
        return fail_in_libelf(file, error);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, (int)i, &segment))
            return fail_in_libelf(file, error);
        if (segment.p_type == PT_LOAD)
            vector_push(&file->loaded_segments, segment);
    }
    return true;
}

static uint64_t place_module_code(struct elf_file *file, uint64_t offset, bool for_start_up)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        struct elf_section *section = &file->sections.items[i];
        if (!elf_section_is_code(section) || starts_with(section->name, ".init") != for_start_up)
            continue;
        uint64_t alignment = MIN(MAX(section->header.sh_addralign, 1), LARGEST_MODULE_ALIGNMENT);
        offset = roundup(offset, alignment);
        section->header.sh_addr = MODULE_BASE + offset;
        offset += section->header.sh_size;
    }
    return offset;
}

// The kernel puts a module's lasting code at the start of its mapping, and its start-up code somewhere else.
static void lay_out_module(struct elf_file *file)
{
    struct elf_section *sections = file->sections.items;
    for (size_t i = 0; i < file->sections.count; i++) {
        sections[i].header.sh_addr = 0;
        if (sections[i].header.sh_type == SHT_RELA && sections[i].header.sh_info < file->sections.count)
            sections[sections[i].header.sh_info].relocations = sections[i].stored;
    }
    uint64_t size = place_module_code(file, 0, false);
    place_module_code(file, size, true);
    Elf64_Phdr segment = {
        .p_type = PT_LOAD, .p_flags = PF_X, .p_vaddr = MODULE_BASE, .p_filesz = size, .p_memsz = size};
    vector_push(&file->loaded_segments, segment);
}

static bool read_headers(struct elf_file *file, Elf *elf, struct error *error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return fail_in_libelf(file, error);
    file->type = header.e_type;
    file->machine = header.e_machine;
    // libelf takes a table that is cut off for an empty one.
    if (!check_within_file(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the section headers", error) ||
        !read_sections(file, elf, error))
        return false;
    if (file->is_kernel_module)
        lay_out_module(file);
    return file->type == ET_REL || read_segments(file, elf, error);
}

static bool parse_image(struct elf_file *file, struct error *error)
{
    if (!check_identification(file, error))
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file->image.data, file->image.size);
    bool is_read = elf ? read_headers(file, elf, error) : fail_in_libelf(file, error);
    elf_end(elf);
    return is_read;
}

bool elf_file_parse(struct elf_file *file, const char *path, struct bytes image, struct error *error)
{
    *file = (struct elf_file){.path = text_copy(path), .image = image};
    if (parse_image(file, error))
        return true;
    elf_file_close(file);
    return false;
}

static bool map_image(int descriptor, const char *path, struct bytes *image, struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return fail_errno(error, "%s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s: %s, not an ELF file", path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
    image->size = (size_t)status.st_size;
    image->data = image->size ? mmap(NULL, image->size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    return image->data != MAP_FAILED || fail_errno(error, "%s: cannot be mapped into memory", path);
}

bool elf_file_open(struct elf_file *file, const char *path, struct error *error)
{
    *file = (struct elf_file){0};
    // Debug info names other files, and opening a pipe must not wait.
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_errno(error, "%s", path);
    struct bytes image = {0};
    bool is_mapped = map_image(descriptor, path, &image, error);
    close(descriptor);
    if (!is_mapped)
        return false;
    file->is_mapped = elf_file_parse(file, path, image, error);
    if (!file->is_mapped && image.size)
        munmap((void *)image.data, image.size);
    return file->is_mapped;
}

void elf_file_close(struct elf_file *file)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        free((void *)file->sections.items[i].unpacked.data);
        vector_free(&file->sections.items[i].shards);
    }
    if (file->is_mapped)
        munmap((void *)file->image.data, file->image.size);
    vector_free(&file->sections);
    vector_free(&file->loaded_segments);
    free(file->path);
    *file = (struct elf_file){0};
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        struct elf_section *section = &file->sections.items[i];
        // Debug info in a group holds one type's unit.
        if (!section->stored.size || ((section->header.sh_flags & SHF_GROUP) && starts_with(name, ".debug")))
            continue;
        if (starts_with(section->name, ".zdebug") ? !strcmp(section->name + 2, name + 1) : !strcmp(section->name, name))
            return section;
    }
    return NULL;
}

#include "mappings.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint64_t page_size = 4096;

static size_t pad_note_field(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

static void read_build_id(const uint8_t *file, const Elf64_Phdr *notes, struct mapping *mapping)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(file + notes->p_offset + at);
        size_t name_size = pad_note_field(note->n_namesz);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            note->n_descsz <= BUILD_ID_SIZE) {
            mapping->build_id_size = (uint8_t)note->n_descsz;
            memcpy(mapping->build_id, (const uint8_t *)(note + 1) + name_size, note->n_descsz);
        }
        at += sizeof *note + name_size + pad_note_field(note->n_descsz);
    }
}

// Describes, as the kernel would, the segment whose byte at `offset` is loaded at `address`.
static bool find_segment(const uint8_t *file, uint64_t offset, uint64_t address, struct mapping *mapping)
{
    if (memcmp(file, ELFMAG, SELFMAG) != 0)
        return false;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
    bool found = false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = (const Elf64_Phdr *)(file + header->e_phoff) + i;
        if (segment->p_type == PT_NOTE)
            read_build_id(file, segment, mapping);
        if (segment->p_type != PT_LOAD || offset - segment->p_offset >= segment->p_filesz)
            continue;
        uint64_t end_offset = (segment->p_offset + segment->p_filesz + page_size - 1) & -page_size;
        mapping->offset = segment->p_offset & -page_size;
        mapping->start = address - (offset - mapping->offset);
        mapping->end = mapping->start + (end_offset - mapping->offset);
        found = true;
    }
    return found;
}

static bool read_segment(const char *path, uint64_t offset, uint64_t address, struct mapping *mapping)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    void *file = fstat(descriptor, &status) ? MAP_FAILED
                                            : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (file == MAP_FAILED)
        return false;
    *mapping = (struct mapping){.inode = status.st_ino};
    snprintf(mapping->path, sizeof mapping->path, "%s", path);
    bool found = find_segment(file, offset, address, mapping);
    munmap(file, (size_t)status.st_size);
    return found;
}

// `line` is a line of /proc/self/maps: "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
static bool read_host_mapping(char *line, uint64_t address, uintptr_t host_address, struct mapping *mapping)
{
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = strtoull(rest + 1, &rest, 16);
    uint64_t offset = strtoull(rest + strlen(" r-xp "), &rest, 16);
    char *path = strchr(rest, '/');
    if (!path || host_address < start || host_address >= end)
        return false;
    path[strcspn(path, "\n")] = '\0';
    return read_segment(path, offset + (host_address - start), address, mapping);
}

const struct mapping *mappings_discover(struct mappings *mappings, uint64_t address, uintptr_t host_address)
{
    for (size_t i = 0; i < mappings->count; i++)
        if (address >= mappings->items[i].start && address < mappings->items[i].end)
            return NULL;
    FILE *list = mappings->count < MAX_MAPPINGS ? fopen("/proc/self/maps", "re") : NULL;
    if (!list)
        return NULL;
    char line[2 * PATH_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, list))
        found = read_host_mapping(line, address, host_address, &mappings->items[mappings->count]);
    fclose(list);
    return found ? &mappings->items[mappings->count++] : NULL;
}

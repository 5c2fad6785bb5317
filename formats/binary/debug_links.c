#include "formats/binary/debug_links.h"

// Empty if there is no such section. A link is too small ever to be compressed.
static struct cursor section_cursor(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return cursor_over(section ? section->stored : (struct bytes){0});
}

struct debug_link debug_link_of(const struct elf_file *file)
{
    struct cursor cursor = section_cursor(file, ".gnu_debuglink");
    struct debug_link link = {.name = cursor_string(&cursor)};
    cursor_skip(&cursor, -(strlen(link.name) + 1) % sizeof link.checksum);
    link.checksum = cursor_u32(&cursor);
    return link;
}

// DWARF 5's form of the link. The alternate file has it too, with an empty path.
static struct alternate_link supplementary_link_of(const struct elf_file *file)
{
    struct cursor cursor = section_cursor(file, ".debug_sup");
    cursor_skip(&cursor, sizeof(uint16_t) + 1); // The version, and whether this is the alternate file.
    struct alternate_link link = {.path = cursor_string(&cursor)};
    link.id = cursor_bytes(&cursor, cursor_uleb(&cursor));
    return link;
}

struct alternate_link alternate_link_of(const struct elf_file *file)
{
    struct cursor cursor = section_cursor(file, ".gnu_debugaltlink");
    if (!cursor.left)
        return supplementary_link_of(file);
    struct alternate_link link = {.path = cursor_string(&cursor)};
    link.id = cursor_bytes(&cursor, cursor.left);
    return link;
}

struct bytes alternate_file_id(const struct elf_file *file)
{
    return file->build_id.size ? file->build_id : supplementary_link_of(file).id;
}

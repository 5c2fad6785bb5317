#include "stages/program/identity.h"

#include <xxhash.h>

void binary_identity(const struct elf_file *file, struct buffer *identity)
{
    if (file->build_id.size) {
        buffer_put(identity, file->build_id.data, file->build_id.size);
        return;
    }
    XXH128_hash_t hash = {0};
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (elf_section_is_code(section))
            hash =
                XXH3_128bits_withSeed(section->stored.data, section->stored.size, hash.low64 + section->header.sh_addr);
    }
    buffer_put_u64(identity, hash.low64);
    buffer_put_u64(identity, hash.high64);
}

bool binary_has_code(const struct elf_file *file)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (elf_section_is_code(&file->sections.items[i]) && file->sections.items[i].stored.size)
            return true;
    return false;
}

char *build_id_text(struct bytes build_id)
{
    struct buffer text = {0};
    for (size_t i = 0; i < build_id.size; i++)
        buffer_format(&text, "%02x", build_id.data[i]);
    buffer_put_u8(&text, 0);
    return (char *)text.items;
}

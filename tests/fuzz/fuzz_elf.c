// The headers, sections, symbols and links of an ELF file.
#include <assert.h>

#include "formats/binary/debug_links.h"
#include "formats/binary/elf_compression.h"
#include "formats/binary/elf_symbols.h"
#include "formats/binary/symbol_names.h"

static void read_symbols(const struct elf_file *file)
{
    struct code_symbols symbols = {0};
    code_symbols_read(&symbols, file);
    for (size_t i = 0; i < symbols.sorted.count; i++) {
        const char *name = symbols.sorted.items[i].name;
        assert(profile_name_length(name) <= strlen(name));
        assert(source_name_length(name) <= strlen(name));
        assert(probe_owner_name_length(name) <= strlen(name));
        names_split_part(name);
        names_main(name);
    }
    vector_free(&symbols.sorted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file file;
    struct error error;
    if (!elf_file_parse(&file, "input", (struct bytes){data, size}, &error))
        return 0;
    for (size_t i = 0; i < file.sections.count; i++) {
        struct elf_section *section = &file.sections.items[i];
        elf_section_find_shards(section);
        for (size_t j = 0; j < section->shards.count; j++)
            section_shard_inflate(&section->shards.items[j]);
        elf_section_reserve(section);
        struct bytes contents;
        if (elf_section_contents(&file, section, &contents, &error))
            string_at(contents, 0);
    }
    read_symbols(&file);
    assert(strlen(debug_link_of(&file).name) < size);
    assert(strlen(alternate_link_of(&file).path) < size);
    assert(alternate_file_id(&file).size < size);
    elf_file_close(&file);
    return 0;
}

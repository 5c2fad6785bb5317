#include "formats/binary/elf_symbols.h"

#include "base/sort.h"

static uint32_t section_index(const struct elf_file *file, size_t index, uint16_t short_index)
{
    if (short_index != SHN_XINDEX)
        return short_index < SHN_LORESERVE ? short_index : 0;
    struct cursor cursor = cursor_from(file->long_section_indexes, index * sizeof(uint32_t));
    return cursor_u32(&cursor);
}

struct symbol elf_symbol_at(const struct elf_file *file, size_t index)
{
    Elf64_Sym entry;
    memcpy(&entry, file->symbol_entries.data + (index * sizeof entry), sizeof entry);
    const char *name = string_at(file->symbol_names, entry.st_name);
    uint32_t section = section_index(file, index, entry.st_shndx);
    struct symbol symbol = {
        .address = entry.st_value,
        .size = entry.st_size,
        .name = name ? name : "",
        .section = section < file->sections.count ? section : 0,
        .type = ELF64_ST_TYPE(entry.st_info),
    };
    if (file->type == ET_REL)
        symbol.address += file->sections.items[symbol.section].header.sh_addr;
    return symbol;
}

static bool is_lower(const struct symbol *left, const struct symbol *right)
{
    return left->address < right->address;
}

DEFINE_SORT(sort_symbols, struct symbol, is_lower)

void code_symbols_read(struct code_symbols *symbols, const struct elf_file *file)
{
    vector_reserve(&symbols->sorted, elf_symbol_count(file));
    for (size_t i = 0; i < elf_symbol_count(file); i++) {
        struct symbol symbol = elf_symbol_at(file, i);
        const struct elf_section *section = &file->sections.items[symbol.section];
        if (!symbol.section)
            continue;
        if (!elf_section_is_code(section))
            symbols->has_flow_sensitive_discriminators |= strcmp(symbol.name, "__llvm_fs_discriminator__") == 0;
        else if (symbol.address - section->header.sh_addr < section->header.sh_size)
            vector_push(&symbols->sorted, symbol);
    }
    sort_symbols(symbols->sorted.items, symbols->sorted.count);
}

struct symbol_span code_symbols_within(const struct code_symbols *symbols, uint64_t start, uint64_t end)
{
    const struct symbol *sorted = symbols->sorted.items;
    PARTITION_POINT(first, symbols->sorted.count, sorted[first].address < start);
    size_t last = first;
    while (last < symbols->sorted.count && sorted[last].address < end)
        last++;
    return (struct symbol_span){sorted + first, sorted + last};
}

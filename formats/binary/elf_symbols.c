#include "formats/binary/elf_symbols.h"

#include "base/sort.h"

struct symbol_table symbol_table_of(const struct elf_file *file)
{
    struct symbol_table table = {.file = file};
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (section->header.sh_type == SHT_SYMTAB && section->header.sh_link < file->sections.count) {
            table.entries = section->stored;
            table.names = file->sections.items[section->header.sh_link].stored;
        } else if (section->header.sh_type == SHT_SYMTAB_SHNDX) {
            table.long_section_indexes = section->stored;
        }
    }
    table.count = table.entries.size / sizeof(Elf64_Sym);
    return table;
}

static uint32_t section_index(const struct symbol_table *table, size_t index, uint16_t short_index)
{
    if (short_index != SHN_XINDEX)
        return short_index < SHN_LORESERVE ? short_index : 0;
    struct cursor cursor = cursor_from(table->long_section_indexes, index * sizeof(uint32_t));
    return cursor_u32(&cursor);
}

struct symbol symbol_table_at(const struct symbol_table *table, size_t index)
{
    Elf64_Sym entry;
    memcpy(&entry, table->entries.data + (index * sizeof entry), sizeof entry);
    const char *name = string_at(table->names, entry.st_name);
    uint32_t section = section_index(table, index, entry.st_shndx);
    struct symbol symbol = {
        .address = entry.st_value,
        .size = entry.st_size,
        .name = name ? name : "",
        .section = section < table->file->sections.count ? section : 0,
        .type = ELF64_ST_TYPE(entry.st_info),
    };
    if (table->file->type == ET_REL)
        symbol.address += table->file->sections.items[symbol.section].header.sh_addr;
    return symbol;
}

static bool is_lower(const struct symbol *left, const struct symbol *right)
{
    return left->address < right->address;
}

DEFINE_SORT(sort_symbols, struct symbol, is_lower)

void code_symbols_read(struct code_symbols *symbols, const struct elf_file *file)
{
    struct symbol_table table = symbol_table_of(file);
    vector_reserve(&symbols->sorted, table.count);
    for (size_t i = 0; i < table.count; i++) {
        struct symbol symbol = symbol_table_at(&table, i);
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

// The symbol table, and the symbols that stand in code.
#pragma once

#include "formats/binary/elf_file.h"

struct symbol {
    uint64_t address, size;
    const char *name; // Within the file.
    uint32_t section; // An index; zero if the symbol is in none.
    uint8_t type;     // STT_FUNC and the like.
};

// Zero in a stripped file.
static inline size_t elf_symbol_count(const struct elf_file *file)
{
    return file->symbol_entries.size / sizeof(Elf64_Sym);
}

struct symbol elf_symbol_at(const struct elf_file *file, size_t index);

struct code_symbols {
    VECTOR(struct symbol) sorted;           // By address, then in the order of the table.
    bool has_flow_sensitive_discriminators; // The compiler says so with a symbol.
};

void code_symbols_read(struct code_symbols *symbols, const struct elf_file *file);

struct symbol_span {
    const struct symbol *begin, *end;
};

// Those from `start` up to, but without, `end`.
struct symbol_span code_symbols_within(const struct code_symbols *symbols, uint64_t start, uint64_t end);

static inline struct symbol_span code_symbols_at(const struct code_symbols *symbols, uint64_t address)
{
    return code_symbols_within(symbols, address, address + 1);
}

// The sections by which an ELF file names the files that hold its debug info.
#pragma once

#include "formats/binary/elf_file.h"

struct debug_link {
    const char *name;  // Empty if there is no link.
    uint32_t checksum; // The CRC-32 of the whole debug file.
};

struct debug_link debug_link_of(const struct elf_file *file);

// To the file with what dwz found in several binaries.
struct alternate_link {
    const char *path; // Empty if there is no link.
    struct bytes id;
};

struct alternate_link alternate_link_of(const struct elf_file *file);
// What the links to this file have as their id.
struct bytes alternate_file_id(const struct elf_file *file);

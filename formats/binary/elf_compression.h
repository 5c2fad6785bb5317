// Compressed sections, and two ways in which other threads can speed up the one that asks for a section's contents.
#pragma once

#include "formats/binary/elf_file.h"

// Fills `unpacked` if the section is compressed.
bool elf_section_inflate(struct elf_section *section, struct error *error);

// lld and mold compress each megabyte on its own. This lists the section's `shards` if it seems to be made so, and
// threads may then inflate one each. If any fails, the section is inflated as a whole after all. It may be null.
void elf_section_find_shards(struct elf_section *section);
void section_shard_inflate(struct section_shard *shard);

// Fresh memory can take as long to fault in as to inflate into. This sets aside, and returns, the memory of a
// compressed section, so that one thread can fault it in while another inflates. The section may be null.
struct bytes elf_section_reserve(struct elf_section *section);
void elf_section_fault_in(struct bytes reserved);

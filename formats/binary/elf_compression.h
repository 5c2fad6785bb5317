// Compressed sections, and two ways in which other threads can speed up the one that asks for a section's contents.
#pragma once

#include "formats/binary/elf_file.h"

// Fills `unpacked` if the section is compressed.
bool elf_section_inflate(struct elf_section *section, struct error *error);

// lld and mold compress each megabyte on its own. This lists the section's `shards` if it seems to be made so, and
// threads may then inflate one each. If any fails, the section is inflated as a whole after all. It may be null.
void elf_section_find_shards(struct elf_section *section);
void section_shard_inflate(struct section_shard *shard);

// Sets aside, and returns, the memory of a large section that is one stream; else returns nothing. While one thread
// inflates into it, others may fault it in, which can take as long, and read its first `inflated_so_far` bytes.
// The section may be null.
struct bytes elf_section_reserve(struct elf_section *section);
void elf_section_fault_in(struct bytes reserved);

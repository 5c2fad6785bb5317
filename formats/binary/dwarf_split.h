// Split DWARF: the unit in the binary is only a skeleton, and the rest is in a .dwo file or in a package of them.
#pragma once

#include "formats/binary/dwarf_file.h"

// Narrows the sections of a package to those of one unit. Leaves `part` without any if the unit is not there.
bool dwarf_package_select(const struct dwarf_file *package, uint64_t split_id, struct dwarf_file *part,
                          struct error *error);

// Reads the units of a file whose sections are loaded. `*unit` is null if none belongs to the skeleton.
bool dwarf_split_find(struct dwarf_file *file, const struct dwarf_unit *skeleton, const struct dwarf_unit **unit,
                      struct error *error);

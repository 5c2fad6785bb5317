// The part of an indexed profile that holds the accesses to static data.
#pragma once

#include "base/buffer.h"
#include "formats/memprof/heap_profile.h"

// Separates the strings, so none may hold it.
enum { DATA_STRING_SEPARATOR = 1 };

// False if it is damaged.
bool data_section_read(struct heap_profile *profile, struct cursor section, struct name_pool *names);
void data_section_write(const struct data_accesses *data, struct buffer *file);

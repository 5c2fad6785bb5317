// Names that a thread has met, in this file or an earlier one. Profiles of one program have much the same names, and
// finding them here is several times faster than asking the pool, which takes a lock.
#pragma once

#include "formats/sample/profile.h"

enum { RECENT_NAME_COUNT = 1 << 15 };

// All zeros is empty. It serves one pool.
struct name_memory {
    name_vector table;                            // The last name table, which is sorted as a rule.
    const struct name *recent[RECENT_NAME_COUNT]; // By a hash; a newer name takes the place of an older.
};

// Null if the text is empty, or holds a zero byte.
const struct name *name_memory_intern(struct name_memory *memory, struct name_pool *pool, const char *text,
                                      size_t length);
const struct name *name_memory_intern_hash(struct name_memory *memory, struct name_pool *pool, uint64_t guid);
// Looks for a NUL-terminated text in `table`, from `*next` on. Null if it is not there.
const struct name *name_memory_find_next(const struct name_memory *memory, size_t *next, struct bytes text);

struct name_memory *name_memory_create(void);
void name_memory_destroy(struct name_memory *memory);

#include "formats/binary/symbol_names.h"

#include <string.h>

#include "base/memory.h"

// A suffix that ends in a dot is followed by a number. Each table starts with those of the one before.
static const char *const suffixes[] = {
    ".llvm.",  ".part.",                                                     // Unknown to a profile.
    ".isra.",  ".constprop.", ".lto_priv.", ".localalias", ".cold", ".warm", // Clones and parts.
    ".resume", ".destroy",    ".cleanup",                                    // Coroutines.
};

enum { PROFILE_SUFFIX_COUNT = 2, SOURCE_SUFFIX_COUNT = 8 };

static size_t without_suffix(const char *name, size_t length, const char *suffix)
{
    size_t suffix_length = strlen(suffix);
    size_t end = length;
    if (suffix[suffix_length - 1] == '.') {
        const char *last_dot = memrchr(name, '.', length);
        end = last_dot ? (size_t)(last_dot - name) + 1 : 0;
    }
    bool matches = end > suffix_length && memcmp(name + end - suffix_length, suffix, suffix_length) == 0;
    return matches ? end - suffix_length : length;
}

static size_t without_suffixes(const char *name, size_t length, size_t suffix_count)
{
    if (memchr(name, '.', length))
        for (size_t i = 0; i < suffix_count; i++)
            length = without_suffix(name, length, suffixes[i]);
    return length;
}

// Passes pile their suffixes up in any order.
static size_t without_any_suffixes(const char *name, size_t suffix_count)
{
    enum { MOST_ROUNDS = 8 };
    size_t length = strlen(name);
    for (size_t round = 0, before = 0; round < MOST_ROUNDS && length != before; round++) {
        before = length;
        length = without_suffixes(name, length, suffix_count);
    }
    return length;
}

size_t profile_name_length(const char *name)
{
    return without_suffixes(name, strlen(name), PROFILE_SUFFIX_COUNT);
}

size_t source_name_length(const char *name)
{
    return without_any_suffixes(name, SOURCE_SUFFIX_COUNT);
}

size_t probe_owner_name_length(const char *name)
{
    return without_any_suffixes(name, COUNT_OF(suffixes));
}

bool names_split_part(const char *name)
{
    static const char *const part_suffixes[] = {".cold", ".cold.", ".warm", ".eh", ".__part."};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(part_suffixes); i++)
        if (without_suffix(name, length, part_suffixes[i]) != length)
            return true;
    return false;
}

bool names_main(const char *name)
{
    size_t length = profile_name_length(name);
    if (strncmp(name, "_R", 2) == 0)
        return without_suffix(name, length, "4main") != length;
    return strcmp(name, "main") == 0 || (strncmp(name, "_ZN", 3) == 0 && strstr(name, "4main17h"));
}

// What the MemProf fuzz targets require of a profile that was accepted.
#pragma once

#include "formats/memprof/indexed.h"
#include "stages/heap/printing.h"
#include "stages/heap/reading.h"
#include "stages/heap/sum.h"

static inline struct buffer printed(const struct heap_profile *profile)
{
    struct buffer text = {0};
    heap_profile_print(profile, profile->schema, 1, &(struct sink){.memory = &text});
    return text;
}

static inline void require_same_text(const struct heap_profile *left, const struct heap_profile *right)
{
    struct buffer left_text = printed(left);
    struct buffer right_text = printed(right);
    if (!bytes_equal(buffer_bytes(&left_text), buffer_bytes(&right_text)))
        abort();
    buffer_free(&left_text);
    buffer_free(&right_text);
}

// It must add up, and come back from an indexed file as it was. Frees the profile.
static inline void check_heap_profile(struct heap_profile *profile, struct name_pool *names, size_t seed)
{
    struct heap_sum sum = {0};
    heap_sum_add(&sum, profile, 1 + (seed % 2));
    sum.profile.schema |= SCHEMA_DEFAULT;
    enum memprof_version version = MEMPROF_WITH_TABLES + (enum memprof_version)(seed % 3);
    if (indexed_newest_feature(&sum.profile))
        version = MEMPROF_WITH_CALLEES;
    struct buffer file = {0};
    struct heap_profile again = {0};
    struct error error;
    if (!indexed_write(&sum.profile, version, sum.profile.schema, &file, &error) ||
        !indexed_read(&again, buffer_bytes(&file), names, &error))
        abort();
    require_same_text(&sum.profile, &again);
    size_t site_count = sum.profile.allocations.count + sum.profile.calls.count;
    heap_sum_add(&sum, &again, 1);
    if (sum.profile.allocations.count + sum.profile.calls.count != site_count)
        abort();
    buffer_free(&file);
    heap_sum_free(&sum);
}

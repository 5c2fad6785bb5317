// Items that tie get the next few bytes of their names as keys, and are sorted again.
#include "formats/sample/name_order.h"

#include <endian.h>
#include <limits.h>

#include "base/sort.h"

enum { KEY_BYTES = 7, FEW_ITEMS = 8, MANY_ITEMS = 2048, DEEPEST_OFFSET = 1024, NAMES_AHEAD = 8 };

static inline bool key_precedes(const struct named_item *left, const struct named_item *right)
{
    return left->key < right->key;
}

static inline bool name_precedes(const struct named_item *left, const struct named_item *right)
{
    return name_compare(left->name, right->name) < 0;
}

DEFINE_SORT(sort_by_key, struct named_item, key_precedes)
DEFINE_SORT(sort_by_name, struct named_item, name_precedes)

// The top bit puts hashes before texts.
static inline uint64_t key_at(const struct name *name, size_t offset)
{
    if (name->is_hash)
        return name->guid >> 1;
    uint64_t word = 0;
    if (offset + sizeof word <= name->length)
        memcpy(&word, name->text + offset, sizeof word);
    else if (offset < name->length)
        memcpy(&word, name->text + offset, name->length - offset);
    return be64toh(word) >> CHAR_BIT | UINT64_C(1) << 63;
}

// The halves are tasks, and the sort at the end only merges them.
static void sort_keys(struct named_item *items, size_t count, struct named_item *spare)
{
    if (count < 2 * MANY_ITEMS) {
        sort_by_key_with(items, count, spare);
        return;
    }
    size_t half = count / 2;
#pragma omp task
    sort_keys(items, half, spare);
    sort_keys(items + half, count - half, spare + half);
#pragma omp taskwait
    sort_by_key_merge(items, half, count, spare);
}

static void sort_ties(struct named_item *items, size_t count, struct named_item *spare, size_t offset);

static void sort_from(struct named_item *items, size_t count, struct named_item *spare, size_t offset)
{
    if (count <= FEW_ITEMS || offset > DEEPEST_OFFSET) {
        sort_by_name_with(items, count, spare);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        name_prefetch(items[MIN(i + NAMES_AHEAD, count - 1)].name);
        items[i].key = key_at(items[i].name, offset);
    }
    sort_ties(items, count, spare, offset + KEY_BYTES);
}

static void sort_ties(struct named_item *items, size_t count, struct named_item *spare, size_t offset)
{
    sort_keys(items, count, spare);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && items[end].key == items[begin].key)
            end++;
        if (end - begin < MANY_ITEMS / 8) {
            sort_from(items + begin, end - begin, spare + begin, offset);
        } else {
#pragma omp task
            sort_from(items + begin, end - begin, spare + begin, offset);
        }
    }
}

void named_items_sort(struct named_item *items, size_t count, int threads)
{
    struct named_item *spare = allocate(struct named_item, count);
#pragma omp parallel num_threads(threads) if (count >= MANY_ITEMS)
#pragma omp single
    sort_ties(items, count, spare, 0);
    free(spare);
}

void names_sort_unique(name_vector *names, int threads)
{
    size_t count = names->count;
    struct named_item *items = allocate(struct named_item, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct named_item){.name = names->items[i]};
    named_items_sort(items, count, threads);
    names->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || items[i].name != items[i - 1].name)
            names->items[names->count++] = items[i].name;
    free(items);
}

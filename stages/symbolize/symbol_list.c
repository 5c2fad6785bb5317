#include "base/sort.h"
#include "stages/symbolize/symbolize.h"

struct sized_name {
    const struct name *name;
    uint64_t size;
};

static inline bool is_larger(const struct sized_name *left, const struct sized_name *right)
{
    return left->size != right->size ? left->size > right->size : name_compare(left->name, right->name) < 0;
}

DEFINE_SORT(sort_by_size, struct sized_name, is_larger)

void list_symbols(struct program *program, struct profile *profile)
{
    size_t count = 0;
    const struct function *const *functions = program_all_functions(program, &count);
    struct sized_name *names = allocate(struct sized_name, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = (struct sized_name){functions[i]->name, 0};
        for (size_t j = 0; j < functions[i]->range_count; j++)
            names[i].size += functions[i]->ranges[j]->end - functions[i]->ranges[j]->start;
    }
    sort_by_size(names, count);
    for (size_t i = 0; i < count; i++)
        vector_push(&profile->symbols, names[i].name);
    free(names);
}

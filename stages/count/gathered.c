#include "stages/count/gathered.h"

#include "stages/combine/combine.h"

struct gathered gathered_create(size_t binary_count, size_t threads)
{
    return (struct gathered){
        .binary_count = binary_count,
        .tries_per_binary = threads,
        .tries = allocate_zeroed(struct trie *, binary_count * threads),
        .named_contexts = allocate_zeroed(text_blocks, threads),
    };
}

struct trie *gathered_trie(const struct gathered *gathered, size_t binary, int thread)
{
    struct trie **trie = &gathered->tries[binary * gathered->tries_per_binary + (size_t)thread];
    if (!*trie)
        *trie = trie_create();
    return *trie;
}

bool gathered_has_binary(const struct gathered *gathered, size_t binary)
{
    for (size_t i = 0; i < gathered->tries_per_binary; i++)
        if (gathered->tries[binary * gathered->tries_per_binary + i])
            return true;
    return false;
}

struct counts gathered_combine(struct gathered *gathered, size_t binary, int threads)
{
    struct trie **tries = &gathered->tries[binary * gathered->tries_per_binary];
    struct counts counts = combine_tries(tries, gathered->tries_per_binary, threads);
    memset((void *)tries, 0, gathered->tries_per_binary * sizeof *tries);
    return counts;
}

text_blocks gathered_take_named_contexts(struct gathered *gathered)
{
    text_blocks all = {0};
    for (size_t i = 0; i < gathered->tries_per_binary; i++) {
        vector_append(&all, gathered->named_contexts[i].items, gathered->named_contexts[i].count);
        vector_free(&gathered->named_contexts[i]);
    }
    return all;
}

void gathered_free(struct gathered *gathered)
{
    for (size_t i = 0; i < gathered->tries_per_binary; i++)
        text_blocks_free(&gathered->named_contexts[i]);
    free(gathered->named_contexts);
    for (size_t i = 0; i < gathered->binary_count * gathered->tries_per_binary; i++)
        trie_destroy(gathered->tries[i]);
    free((void *)gathered->tries);
    *gathered = (struct gathered){0};
}

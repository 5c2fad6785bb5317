#include "formats/counts/text_counts.h"

void text_blocks_free(text_blocks *blocks)
{
    for (size_t i = 0; i < blocks->count; i++) {
        struct text_block *block = &blocks->items[i];
        free(block->context);
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            vector_free(&block->by_kind[kind]);
        vector_free(&block->addresses);
        buffer_free(&block->build_id);
        free(block->binary_path);
    }
    vector_free(blocks);
}

void text_block_add_stack(struct text_block *block, const struct counts *counts, size_t stack)
{
    for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        const struct pair_counts *counted = &counts->by_kind[kind];
        for (size_t i = counted->first_tally[stack]; i < counted->first_tally[stack + 1]; i++) {
            struct tally tally = counted->tallies.items[i];
            vector_push(&block->by_kind[kind], (struct counted_pair){counted->pairs.items[tally.pair], tally.count});
        }
    }
}

static int compare_blocks(const void *left, const void *right)
{
    const char *left_context = ((const struct text_block *)left)->context;
    return left_context ? strcmp(left_context, ((const struct text_block *)right)->context) : 0;
}

// Writes the entries of one kind of some blocks as one list.
static void write_list(const struct text_block *blocks, size_t block_count, size_t kind, uint64_t base,
                       struct buffer *text)
{
    pair_list entries = {0};
    for (size_t i = 0; i < block_count; i++)
        vector_append(&entries, blocks[i].by_kind[kind].items, blocks[i].by_kind[kind].count);
    pair_list_settle(&entries);
    const char *indent = blocks->context ? "  " : "";
    buffer_format(text, "%s%zu\n", indent, entries.count);
    for (size_t i = 0; i < entries.count; i++) {
        buffer_put_text(text, indent);
        buffer_put_hex(text, entries.items[i].pair.from - base);
        buffer_put_text(text, kind == PAIR_RANGE ? "-" : "->");
        buffer_put_hex(text, entries.items[i].pair.to - base);
        buffer_put_u8(text, ':');
        buffer_put_decimal(text, entries.items[i].count);
        buffer_put_u8(text, '\n');
    }
    vector_free(&entries);
}

void text_counts_write(text_blocks *blocks, uint64_t base, struct buffer *text)
{
    if (blocks->count)
        qsort(blocks->items, blocks->count, sizeof *blocks->items, compare_blocks);
    for (size_t first = 0, count = 0; first < blocks->count; first += count) {
        const struct text_block *same = &blocks->items[first];
        for (count = 1; first + count < blocks->count && compare_blocks(same, same + count) == 0;)
            count++;
        if (same->context)
            buffer_format(text, "[%s]\n", same->context);
        for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++)
            write_list(same, count, kind, base, text);
    }
}

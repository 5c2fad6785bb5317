#include "pipeline/show/figures.h"

#include <inttypes.h>

#include "formats/sample/name_order.h"
#include "pipeline/steps/viewing.h"
#include "stages/refine/overlap.h"

struct hot_function {
    const struct listed_node *node;
    uint64_t max;
};

void show_symbols(struct buffer *text, struct profile *profile, int threads)
{
    buffer_put_text(text, "======== Dump profile symbol list ========\n");
    names_sort_unique(&profile->symbols, threads);
    for (size_t i = 0; i < profile->symbols.count; i++) {
        text_put_name(text, profile->symbols.items[i]);
        buffer_put_u8(text, '\n');
    }
}

// The shares are in single precision, so that they round as llvm-profdata's do.
void show_summary(struct buffer *text, const struct summary *summary)
{
    buffer_format(text,
                  "Total functions: %" PRIu64 "\nMaximum function count: %" PRIu64 "\n"
                  "Maximum internal block count: 0\nTotal number of blocks: %" PRIu64 "\n"
                  "Total count: %" PRIu64 "\nDetailed summary:\n",
                  summary->function_number, summary->max_head, summary->count_number, summary->total);
    for (size_t i = 0; i < SUMMARY_CUTOFF_COUNT; i++) {
        const struct summary_entry *entry = &summary->entries[i];
        float blocks = summary->count_number ? 100 * (float)entry->count_number / (float)summary->count_number : 0;
        buffer_format(text,
                      "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64 " account for %g%% of the total counts.\n",
                      entry->count_number, blocks, entry->min_count, 100 * (float)entry->cutoff / (float)SUMMARY_SCALE);
    }
}

static void put_hot_rows(struct buffer *text, const struct listing *listing, const struct hot_function *rows,
                         size_t count, uint64_t total)
{
    enum { MAX_COLUMN = 24, ENTRY_COLUMN = 42, NAME_COLUMN = 58 };
    struct text_writer writer = text_writer_create(listing);
    buffer_put_text(text, " Total sample (%)       Max sample        Entry sample    Function name\n");
    for (size_t i = 0; i < count; i++) {
        const struct record *record = rows[i].node->record;
        buffer_format(text, " %" PRIu64 " (%.2f%%)", record->total,
                      total ? (double)record->total * 100 / (double)total : 0);
        put_column(text, MAX_COLUMN);
        buffer_put_decimal(text, rows[i].max);
        put_column(text, ENTRY_COLUMN);
        buffer_put_decimal(text, record_estimate_head(record, listing->profile->traits.has_contexts));
        put_column(text, NAME_COLUMN);
        text_put_context(&writer, rows[i].node, text);
        buffer_put_u8(text, '\n');
    }
    text_writer_free(&writer);
}

void show_hot_functions(struct buffer *text, const struct listing *listing, uint64_t hot, uint64_t most_rows)
{
    VECTOR(struct hot_function) rows = {0};
    uint64_t total = 0;
    uint64_t hot_total = 0;
    for (size_t i = 0; i < listing->hottest.count; i++) {
        listing_prefetch(listing, i);
        const struct listed_node *node = listing_hottest(listing, i);
        uint64_t max = line_statistics_of(node->record, hot).max;
        add_count(&total, node->record->total);
        if (max >= hot) {
            add_count(&hot_total, node->record->total);
            vector_push(&rows, (struct hot_function){node, max});
        }
    }
    buffer_format(text,
                  "%zu out of %zu functions with profile (%.2f%%) are considered hot functions"
                  " (max sample >= %" PRIu64 ").\n"
                  "%" PRIu64 " out of %" PRIu64 " profile counts (%.2f%%) are from hot functions.\n",
                  rows.count, listing->hottest.count, percent_of(rows.count, listing->hottest.count), hot, hot_total,
                  total, percent_of(hot_total, total));
    put_hot_rows(text, listing, rows.items, most_rows ? MIN(most_rows, rows.count) : rows.count, total);
    vector_free(&rows);
}

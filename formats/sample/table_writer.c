#include "formats/sample/table_writer.h"

#include "formats/sample/binary_records.h"
#include "formats/sample/name_order.h"
#include "formats/sample/sections.h"

void name_table_finish(struct name_table *table, const struct name_pool *pool, int threads)
{
    names_sort_unique(&table->names, threads);
    table->indexes = allocate_zeroed(uint32_t, name_pool_size(pool));
    for (uint32_t i = 0; i < table->names.count; i++)
        table->indexes[table->names.items[i]->id] = i;
}

void name_table_free(struct name_table *table)
{
    vector_free(&table->names);
    free(table->indexes);
}

bool name_table_has_unique_suffix(const struct name_table *table)
{
    for (size_t i = 0; i < table->names.count; i++)
        if (strstr(table->names.items[i]->text, ".__uniq."))
            return true;
    return false;
}

void table_put_summary(struct buffer *out, const struct summary *summary)
{
    buffer_put_uleb(out, summary->total);
    buffer_put_uleb(out, summary->max_count);
    buffer_put_uleb(out, summary->max_head);
    buffer_put_uleb(out, summary->count_number);
    buffer_put_uleb(out, summary->function_number);
    buffer_put_uleb(out, SUMMARY_CUTOFF_COUNT);
    for (size_t i = 0; i < SUMMARY_CUTOFF_COUNT; i++) {
        buffer_put_uleb(out, summary->entries[i].cutoff);
        buffer_put_uleb(out, summary->entries[i].min_count);
        buffer_put_uleb(out, summary->entries[i].count_number);
    }
}

void table_put_names(struct buffer *out, const struct name_table *table, bool as_hashes)
{
    buffer_put_uleb(out, table->names.count);
    for (size_t i = 0; i < table->names.count; i++) {
        const struct name *name = table->names.items[i];
        if (as_hashes)
            buffer_put_u64(out, name->guid);
        else
            buffer_put(out, name->text, name->length + 1);
    }
}

void table_put_symbols(struct buffer *out, const struct profile *profile, int threads)
{
    if (!profile->symbols.count)
        return;
    name_vector symbols = {0};
    vector_append(&symbols, profile->symbols.items, profile->symbols.count);
    names_sort_unique(&symbols, threads);
    for (size_t i = 0; i < symbols.count; i++)
        buffer_put(out, symbols.items[i]->text, symbols.items[i]->length + 1);
    vector_free(&symbols);
}

static void put_frame(struct buffer *out, const struct name *name, struct location call_site, const void *table)
{
    buffer_put_uleb(out, ((const struct name_table *)table)->indexes[name->id]);
    binary_put_location(out, call_site);
}

void table_put_contexts(struct buffer *out, const struct listing *listing, size_t begin, size_t end,
                        const struct name_table *table)
{
    struct caller_speller callers = {.listing = listing, .put_frame = put_frame, .context = table};
    for (size_t i = begin; i < end; i++) {
        const struct listed_node *node = &listing->nodes.items[i];
        if (!node_has_record(node))
            continue;
        buffer_put_uleb(out, node->depth + 1);
        caller_speller_put(&callers, node, out);
        put_frame(out, node->name, (struct location){0}, table);
    }
    caller_speller_free(&callers);
}

uint64_t metadata_flags(const struct profile_traits *traits)
{
    return (traits->has_probes ? FLAG_METADATA_PROBES : 0) |
           (traits->has_contexts || traits->is_preinlined ? FLAG_METADATA_ATTRIBUTES : 0);
}

void table_put_metadata(struct buffer *out, const struct record *record, uint64_t key,
                        const struct profile_traits *traits, const struct name_table *table)
{
    buffer_put_uleb(out, key);
    if (metadata_flags(traits) & FLAG_METADATA_PROBES)
        buffer_put_uleb(out, record->checksum);
    if (metadata_flags(traits) & FLAG_METADATA_ATTRIBUTES)
        buffer_put_uleb(out, record->attributes);
    if (traits->has_contexts)
        return;
    buffer_put_uleb(out, record->inlinees.count);
    for (size_t i = 0; i < record->inlinees.count; i++) {
        const struct callee *inlinee = &record->inlinees.items[i];
        binary_put_location(out, inlinee->location);
        table_put_metadata(out, inlinee->record, table->indexes[inlinee->name->id], traits, table);
    }
}

#include "formats/sample/text_records.h"

// Few enough that the records are still in the cache.
enum { MOST_CLOSED = 32 };

static struct record *open_record(struct text_records *records, struct record *record, size_t indent)
{
    vector_push(&records->open, (struct open_record){record, indent, records->lines.count, records->targets.count,
                                                     records->inlinees.count, records->vtables.count});
    return record;
}

struct record *text_records_open_function(struct text_records *records, struct record *context, struct bytes name)
{
    records->context = context;
    struct record *record = context && context->is_placeholder
                                ? context
                                : record_create(records->sum.arena, context ? context->name : NULL);
    record->is_placeholder = false;
    if (!context)
        vector_push(&records->unnamed, (struct name_request){name, &record->name});
    return open_record(records, record, 0);
}

struct record *text_records_open_inlinee(struct text_records *records, struct location location, struct bytes name,
                                         size_t indent)
{
    struct record *inlinee = record_create(records->sum.arena, NULL);
    vector_push(&records->inlinees, (struct spelled_entry){location, name, .record = inlinee});
    return open_record(records, inlinee, indent);
}

// A record was closed after its inlinees, so they are complete before it is.
static void complete_closed(struct text_records *records)
{
    names_intern(records->profile->names, records->unnamed.items, records->unnamed.count);
    for (size_t i = 0; i < records->closed.count; i++) {
        struct closed_record closed = records->closed.items[i];
        const callee_list *inlinees = &closed.record->inlinees;
        for (size_t j = 0; j < inlinees->count; j++)
            inlinees->items[j].record->name = inlinees->items[j].name;
        record_normalize(&records->sum, closed.record);
        if (closed.is_function)
            profile_add_record(&records->sum, records->profile, closed.record);
        else if (closed.context && closed.context != closed.record)
            record_add(&records->sum, closed.context, closed.record);
    }
    records->unnamed.count = records->closed.count = 0;
}

static named_count_list take_named_counts(struct text_records *records, spelled_entries *stack, size_t first)
{
    uint32_t count = (uint32_t)(stack->count - first);
    named_count_list list = {count ? arena_array(records->sum.arena, struct named_count, count) : NULL, count, count};
    for (size_t i = 0; i < count; i++) {
        const struct spelled_entry *entry = &stack->items[first + i];
        list.items[i] = (struct named_count){.location = entry->location, .count = entry->count};
        vector_push(&records->unnamed, (struct name_request){entry->name, &list.items[i].name});
    }
    stack->count = first;
    return list;
}

static callee_list take_inlinees(struct text_records *records, size_t first)
{
    uint32_t count = (uint32_t)(records->inlinees.count - first);
    callee_list list = {count ? arena_array(records->sum.arena, struct callee, count) : NULL, count, count};
    for (size_t i = 0; i < count; i++) {
        const struct spelled_entry *entry = &records->inlinees.items[first + i];
        list.items[i] = (struct callee){.location = entry->location, .record = entry->record};
        vector_push(&records->unnamed, (struct name_request){entry->name, &list.items[i].name});
    }
    records->inlinees.count = first;
    return list;
}

void text_records_close(struct text_records *records)
{
    struct open_record open = records->open.items[--records->open.count];
    struct record *record = open.record;
    if (records->lines.count > open.first_line)
        list_assign(records->sum.arena, &record->lines, records->lines.items + open.first_line,
                    records->lines.count - open.first_line);
    records->lines.count = open.first_line;
    record->targets = take_named_counts(records, &records->targets, open.first_target);
    record->inlinees = take_inlinees(records, open.first_inlinee);
    if (records->vtables.count > open.first_vtable) {
        struct record_extras *extras = record_need_extras(records->sum.arena, record);
        extras->vtables = take_named_counts(records, &records->vtables, open.first_vtable);
        records->profile->traits.has_vtables = true;
    }
    bool is_top = !records->open.count;
    vector_push(&records->closed,
                (struct closed_record){record, is_top ? records->context : NULL, is_top && !records->context});
    if (records->closed.count == MOST_CLOSED)
        complete_closed(records);
}

void text_records_finish(struct text_records *records)
{
    while (records->open.count)
        text_records_close(records);
    complete_closed(records);
    vector_free(&records->open);
    vector_free(&records->lines);
    vector_free(&records->targets);
    vector_free(&records->vtables);
    vector_free(&records->inlinees);
    vector_free(&records->closed);
    vector_free(&records->unnamed);
}

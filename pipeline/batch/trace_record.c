#include "pipeline/batch/trace_record.h"

#include "formats/counts/counts_file.h"

const char *trace_record_keep(struct trace_record *record, const char *text)
{
    return arena_text(&record->arena, text, strlen(text));
}

void trace_record_store(const struct trace_record *record, struct buffer *stored)
{
    buffer_put_u8(stored, (uint8_t)record->status);
    buffer_put_u8(stored, record->is_trace);
    buffer_put_uleb(stored, record->size);
    store_text(stored, record->cause ? record->cause : "");
    sample_account_encode(&record->unrouted, stored);
    buffer_put_uleb(stored, record->routed);
    buffer_put_uleb(stored, record->warnings.count);
    for (size_t i = 0; i < record->warnings.count; i++)
        store_text(stored, record->warnings.items[i]);
    buffer_put_uleb(stored, record->files.count);
    for (size_t i = 0; i < record->files.count; i++) {
        const struct recorded_file *file = &record->files.items[i];
        store_text(stored, file->path);
        store_bytes(stored, file->build_id);
        buffer_put_uleb(stored, file->samples);
        buffer_put_u8(stored, file->has_binary);
    }
    buffer_put_uleb(stored, record->parts.count);
    for (size_t i = 0; i < record->parts.count; i++) {
        buffer_put_u64(stored, record->parts.items[i].binary_key);
        sample_account_encode(&record->parts.items[i].account, stored);
    }
}

struct trace_record trace_record_load(struct cursor *cursor)
{
    struct trace_record record = {0};
    uint8_t status = cursor_u8(cursor);
    if (status < TRACE_STATUS_COUNT)
        record.status = status;
    else
        cursor_fail(cursor);
    record.is_trace = cursor_u8(cursor);
    record.size = cursor_uleb(cursor);
    const char *cause = cursor_string(cursor);
    record.cause = *cause ? cause : NULL;
    record.unrouted = sample_account_decode(cursor);
    record.routed = cursor_uleb(cursor);
    for (size_t left = load_count(cursor); left > 0; left--)
        vector_push(&record.warnings, cursor_string(cursor));
    for (size_t left = load_count(cursor); left > 0; left--) {
        struct recorded_file *file = vector_extend(&record.files, 1);
        file->path = cursor_string(cursor);
        file->build_id = load_bytes(cursor);
        file->samples = cursor_uleb(cursor);
        file->has_binary = cursor_u8(cursor);
    }
    for (size_t left = load_count(cursor); left > 0; left--) {
        struct trace_part *part = vector_extend(&record.parts, 1);
        part->binary_key = cursor_u64(cursor);
        part->account = sample_account_decode(cursor);
    }
    return record;
}

void trace_record_free(struct trace_record *record)
{
    vector_free(&record->warnings);
    vector_free(&record->files);
    vector_free(&record->parts);
    arena_free(&record->arena);
    *record = (struct trace_record){0};
}

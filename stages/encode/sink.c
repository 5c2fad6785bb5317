#include "stages/encode/sink.h"

void sink_put(struct sink *sink, struct bytes bytes)
{
    sink->size += bytes.size;
    if (sink->file)
        output_file_put(sink->file, bytes);
    if (sink->memory)
        buffer_put(sink->memory, bytes.data, bytes.size);
}

uint64_t pieces_size(const pieces *list)
{
    uint64_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += list->items[i].count;
    return size;
}

void pieces_drain(pieces *list, struct sink *sink)
{
    for (size_t i = 0; i < list->count; i++)
        sink_put(sink, buffer_bytes(&list->items[i]));
    pieces_free(list);
}

void pieces_free(pieces *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer_free(&list->items[i]);
    vector_free(list);
}

struct buffer *pieces_add(pieces *list)
{
    vector_push(list, (struct buffer){0});
    return &vector_last(list);
}

#include "stages/split/data_layout.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/numbers.h"

enum { LARGEST_SURROUNDINGS = 1 << 28, READ_SIZE = 1 << 16 };

// Memory grows with the bytes that are there, whatever the header promises.
static bool read_up_to(struct input_stream *stream, uint64_t size, struct buffer *contents, struct error *error)
{
    for (size_t size_read = READ_SIZE; size_read == READ_SIZE && contents->count < size;) {
        vector_reserve(contents, READ_SIZE);
        if (!input_stream_read(stream, contents->items + contents->count, MIN(READ_SIZE, size - contents->count),
                               &size_read, error))
            return false;
        contents->count += size_read;
    }
    return true;
}

static bool read_tail_of_file(struct input_stream *stream, uint64_t offset, struct buffer *tail, struct error *error)
{
    uint64_t file_size = input_stream_file_size(stream);
    size_t size = MIN(file_size - MIN(offset, file_size), LARGEST_SURROUNDINGS);
    return input_stream_read_at(stream, vector_extend(tail, size), size, offset, error);
}

void data_layout_share_build_ids(struct data_layout *layout, struct reading *reading)
{
    for (; layout->shared_build_ids < layout->description.build_ids.count; layout->shared_build_ids++) {
        const struct perf_build_id *entry = &layout->description.build_ids.items[layout->shared_build_ids];
        trace_files_add_build_id(&reading->processes.files, entry->path, entry->id);
    }
}

static uint64_t end_of_records(const struct perf_header *header)
{
    return header->data.offset + header->data.size;
}

static void read_features(struct data_layout *layout, struct reading *reading, const struct perf_surroundings *file)
{
    layout->lacks_features = !perf_read_features(&layout->description, &layout->header, file);
    layout->awaits_features = false;
    data_layout_share_build_ids(layout, reading);
}

static bool read_surroundings(struct data_layout *layout, struct reading *reading, struct buffer *head,
                              struct buffer *tail, struct error *error)
{
    const struct perf_header *header = &layout->header;
    struct source *source = &reading->sources.items[0];
    if (header->data.offset > LARGEST_SURROUNDINGS)
        return fail(error, "damaged header: the records start at offset %" PRIu64 ", and %d is the limit",
                    header->data.offset, LARGEST_SURROUNDINGS);
    if (!read_up_to(source->stream, header->data.offset, head, error))
        return false;
    source->offset = head->count;
    if (header->is_pipe)
        return true;
    bool can_seek = input_stream_is_plain_file(source->stream) && header->data.size;
    if (can_seek && !read_tail_of_file(source->stream, end_of_records(header), tail, error))
        return false;
    struct perf_surroundings file = {buffer_bytes(head), buffer_bytes(tail), end_of_records(header)};
    if (!perf_read_attributes(&layout->description, header, &file, error))
        return false;
    if (!header->data.size)
        return true;
    layout->is_cut = source->end < end_of_records(header);
    source->end = MAX(source->offset, MIN(source->end, end_of_records(header)));
    layout->awaits_features = true;
    if (can_seek)
        read_features(layout, reading, &file);
    return true;
}

static bool add_folder_sources(struct reading *reading, const char *header_path, struct error *error)
{
    for (size_t i = 0;; i++) {
        char *path = text_format("%s.%zu", header_path, i);
        bool exists = access(path, F_OK) == 0;
        struct input_stream *stream = exists ? input_stream_open(path, error) : NULL;
        free(path);
        if (!exists)
            return i || fail(error, "only the header of a `perf record --threads` folder; give the whole folder");
        if (!stream)
            return false;
        vector_push(&reading->sources, source_of(stream));
    }
}

bool data_layout_read(struct data_layout *layout, struct reading *reading, const char *path, struct error *error)
{
    struct bytes start;
    if (!input_stream_peek(reading->sources.items[0].stream, PERF_HEADER_SIZE, &start, error) ||
        !perf_read_header(start, &layout->header, error))
        return false;
    struct buffer head = {0};
    struct buffer tail = {0};
    bool is_read = read_surroundings(layout, reading, &head, &tail, error);
    buffer_free(&head);
    buffer_free(&tail);
    return is_read && (!layout->header.is_folder || add_folder_sources(reading, path, error));
}

bool data_layout_read_late_features(struct data_layout *layout, struct reading *reading, struct error *error)
{
    const struct source *source = &reading->sources.items[0];
    layout->is_cut = source->offset < end_of_records(&layout->header);
    struct buffer tail = {0};
    bool is_read = read_up_to(source->stream, LARGEST_SURROUNDINGS, &tail, error);
    struct perf_surroundings file = {.tail = buffer_bytes(&tail), .tail_offset = end_of_records(&layout->header)};
    read_features(layout, reading, &file);
    buffer_free(&tail);
    return is_read;
}

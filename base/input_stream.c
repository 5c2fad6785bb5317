#include "base/input_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decompressor.h"
#include "base/numbers.h"

enum { PIPE_SIZE = 1 << 20, SOURCE_BLOCK_SIZE = 1 << 18 };

struct input_stream {
    char *name;
    int descriptor;
    uint64_t file_size; // Zero unless it is a regular file, read from its start.
    uint64_t source_offset;
    bool source_has_ended, was_cut;
    struct decompressor *decompressor;
    uint8_t *source_block;
    struct cursor compressed; // What is left of `source_block`.
    struct buffer peeked;
    size_t peeked_start;
};

static bool fail_shrunk(const struct input_stream *stream, struct error *error)
{
    return fail(error, "%s: the file shrank while it was being read", stream->name);
}

static bool read_source(struct input_stream *stream, uint8_t *destination, size_t size, size_t *size_read,
                        struct error *error)
{
    for (*size_read = 0; *size_read < size && !stream->source_has_ended;) {
        ssize_t count = read(stream->descriptor, destination + *size_read, size - *size_read);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return fail_errno(error, "%s: cannot read", stream->name);
        stream->source_has_ended = count == 0;
        stream->source_offset += (size_t)count;
        *size_read += (size_t)count;
    }
    return !stream->source_has_ended || stream->source_offset >= stream->file_size || fail_shrunk(stream, error);
}

static bool read_decompressed(struct input_stream *stream, uint8_t *destination, size_t size, size_t *size_read,
                              struct error *error)
{
    for (*size_read = 0;;) {
        size_t produced = 0;
        if (!decompressor_run(stream->decompressor, &stream->compressed, destination + *size_read, size - *size_read,
                              &produced, error))
            return fail_in(error, "%s", stream->name);
        *size_read += produced;
        if (*size_read == size)
            return true;
        if (stream->source_has_ended) {
            stream->was_cut = !decompressor_is_between_frames(stream->decompressor);
            return true;
        }
        stream->compressed.at = stream->source_block;
        if (!read_source(stream, stream->source_block, SOURCE_BLOCK_SIZE, &stream->compressed.left, error))
            return false;
    }
}

static bool read_fresh(struct input_stream *stream, uint8_t *destination, size_t size, size_t *size_read,
                       struct error *error)
{
    return (stream->decompressor ? read_decompressed : read_source)(stream, destination, size, size_read, error);
}

static bool start_reading(struct input_stream *stream, struct error *error)
{
    struct stat status;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &status) != 0)
        return fail_errno(error, "%s: cannot open", stream->name);
    if (S_ISREG(status.st_mode) && lseek(stream->descriptor, 0, SEEK_CUR) == 0)
        stream->file_size = (uint64_t)status.st_size;
    if (S_ISFIFO(status.st_mode))
        fcntl(stream->descriptor, F_SETPIPE_SZ, PIPE_SIZE);
    struct bytes start;
    if (!input_stream_peek(stream, COMPRESSION_MAGIC_SIZE, &start, error))
        return false;
    enum compression compression = compression_detect(start);
    if (compression == COMPRESSION_NONE)
        return true;
    stream->decompressor = decompressor_create(compression);
    stream->source_block = memcpy(allocate(uint8_t, SOURCE_BLOCK_SIZE), start.data, start.size);
    stream->compressed = (struct cursor){.at = stream->source_block, .left = start.size};
    stream->peeked.count = 0;
    return true;
}

const char *input_name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct input_stream *input_stream_open(const char *path, struct error *error)
{
    struct input_stream *stream = allocate_zeroed(struct input_stream, 1);
    stream->name = text_copy(input_name_of(path));
    stream->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (start_reading(stream, error))
        return stream;
    input_stream_close(stream);
    return NULL;
}

void input_stream_close(struct input_stream *stream)
{
    if (!stream)
        return;
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    decompressor_destroy(stream->decompressor);
    buffer_free(&stream->peeked);
    free(stream->source_block);
    free(stream->name);
    free(stream);
}

const char *input_stream_name(const struct input_stream *stream)
{
    return stream->name;
}

bool input_stream_peek(struct input_stream *stream, size_t size, struct bytes *bytes, struct error *error)
{
    struct buffer *peeked = &stream->peeked;
    size_t missing = size - MIN(size, peeked->count - stream->peeked_start);
    size_t size_read = 0;
    vector_reserve(peeked, missing);
    if (!read_fresh(stream, peeked->items + peeked->count, missing, &size_read, error))
        return false;
    peeked->count += size_read;
    *bytes = (struct bytes){peeked->items + stream->peeked_start, MIN(size, peeked->count - stream->peeked_start)};
    return true;
}

bool input_stream_read(struct input_stream *stream, void *destination, size_t size, size_t *size_read,
                       struct error *error)
{
    size_t known = MIN(size, stream->peeked.count - stream->peeked_start);
    memcpy(destination, stream->peeked.items + stream->peeked_start, known);
    stream->peeked_start += known;
    if (stream->peeked_start == stream->peeked.count)
        stream->peeked_start = stream->peeked.count = 0;
    bool succeeded = read_fresh(stream, (uint8_t *)destination + known, size - known, size_read, error);
    *size_read += known;
    return succeeded;
}

bool input_stream_read_all(struct input_stream *stream, struct buffer *contents, struct error *error)
{
    enum { MOST_INFLATION = 1032, FREE_INFLATION = 16 << 20 };
    // One more than the file holds, so that the first read meets its end.
    size_t wanted = stream->file_size + 1;
    for (;; wanted = SOURCE_BLOCK_SIZE) {
        size_t size_read = 0;
        vector_reserve(contents, wanted);
        if (!input_stream_read(stream, contents->items + contents->count, wanted, &size_read, error))
            return false;
        contents->count += size_read;
        if (contents->count > FREE_INFLATION &&
            contents->count / MOST_INFLATION > stream->source_offset - stream->compressed.left)
            return fail(error, "%s: the data inflates to more than %d times its size, which is the limit", stream->name,
                        MOST_INFLATION);
        if (size_read < wanted)
            return !stream->was_cut || fail(error, "%s: the compressed data is cut short", stream->name);
    }
}

bool input_file_read(const char *path, struct buffer *contents, struct error *error)
{
    struct input_stream *stream = input_stream_open(path, error);
    bool read = stream && input_stream_read_all(stream, contents, error);
    input_stream_close(stream);
    return read;
}

bool input_stream_was_cut(const struct input_stream *stream)
{
    return stream->was_cut;
}

uint64_t input_stream_source_offset(const struct input_stream *stream)
{
    return stream->source_offset;
}

bool input_stream_is_plain_file(const struct input_stream *stream)
{
    return stream->file_size && !stream->decompressor;
}

uint64_t input_stream_file_size(const struct input_stream *stream)
{
    return stream->file_size;
}

bool input_stream_read_at(const struct input_stream *stream, void *destination, size_t size, uint64_t offset,
                          struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(stream->descriptor, (uint8_t *)destination + done, size - done, (off_t)(offset + done));
        if (count < 0)
            return fail_errno(error, "%s: cannot read", stream->name);
        if (count == 0)
            return fail_shrunk(stream, error);
        done += (size_t)count;
    }
    return true;
}

bool input_stream_map(const struct input_stream *stream, struct bytes *mapping, struct error *error)
{
    void *data = mmap(NULL, stream->file_size, PROT_READ, MAP_PRIVATE, stream->descriptor, 0);
    if (data == MAP_FAILED)
        return fail_errno(error, "%s: cannot be mapped into memory", stream->name);
    *mapping = (struct bytes){data, stream->file_size};
    return true;
}

#include "pipeline/batch/stored.h"

#include "base/input_stream.h"

void store_account(struct buffer *stored, const struct sample_account *account)
{
    buffer_put_uleb(stored, FIGURE_COUNT);
    for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
        buffer_put_uleb(stored, account->figures[figure]);
}

struct sample_account load_account(struct cursor *cursor)
{
    struct sample_account account = {0};
    uint64_t count = cursor_uleb(cursor);
    if (count > FIGURE_COUNT)
        cursor_fail(cursor);
    for (size_t figure = 0; figure < MIN(count, FIGURE_COUNT); figure++)
        account.figures[figure] = cursor_uleb(cursor);
    return account;
}

bool stored_file_read(const char *path, struct buffer *contents, struct error *error)
{
    struct input_stream *stream = input_stream_open(path, error);
    if (!stream)
        return false;
    bool read = input_stream_read_all(stream, contents, error);
    input_stream_close(stream);
    return read;
}

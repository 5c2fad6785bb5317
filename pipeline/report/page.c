#include "pipeline/report/page.h"

#include "base/input_stream.h"
#include "base/output_file.h"

enum { PIECE_SIZE = 1 << 16 };

// Written by pages/embed.cmake.
static const uint8_t profile_source[] = {
#include "profile.html.bytes"
};
static const uint8_t batch_source[] = {
#include "batch.html.bytes"
};

static void put_text(struct output_file *file, const char *text)
{
    output_file_put(file, (struct bytes){(const uint8_t *)text, strlen(text)});
}

static struct output_file *page_open(const char *path, struct bytes source, struct error *error)
{
    struct output_file *file = output_file_open(path, error);
    if (file) {
        output_file_put(file, source);
        put_text(file, "<script type=\"application/json\" id=\"data\">");
    }
    return file;
}

// Only a `<` can end a script element or open a comment in it. In JSON it stands only in strings, so it can be escaped.
static void page_put_json(struct output_file *file, struct bytes json)
{
    const uint8_t *end = json.data + json.size;
    const uint8_t *at = json.data;
    for (const uint8_t *bracket = NULL; (bracket = memchr(at, '<', (size_t)(end - at))); at = bracket + 1) {
        output_file_put(file, (struct bytes){at, (size_t)(bracket - at)});
        put_text(file, "\\u003c");
    }
    output_file_put(file, (struct bytes){at, (size_t)(end - at)});
}

static bool page_close(struct output_file *file, struct error *error)
{
    put_text(file, "</script>\n");
    return output_file_close(file, error);
}

bool profile_page_write(const char *path, struct bytes json, struct error *error)
{
    struct output_file *file = page_open(path, (struct bytes){profile_source, sizeof profile_source}, error);
    if (!file)
        return false;
    page_put_json(file, json);
    return page_close(file, error);
}

static bool copy_json(struct output_file *file, struct input_stream *json, struct error *error)
{
    uint8_t piece[PIECE_SIZE];
    for (size_t size = sizeof piece; size == sizeof piece;) {
        if (!input_stream_read(json, piece, sizeof piece, &size, error))
            return false;
        page_put_json(file, (struct bytes){piece, size});
    }
    return true;
}

bool batch_page_write(const char *path, const char *json_path, struct error *error)
{
    struct input_stream *json = input_stream_open(json_path, error);
    if (!json)
        return false;
    struct output_file *file = page_open(path, (struct bytes){batch_source, sizeof batch_source}, error);
    bool is_copied = file && copy_json(file, json, error);
    input_stream_close(json);
    return file && page_close(file, error) && is_copied;
}

#include "formats/binary/demangling.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

// Back references let a short symbol stand for gigabytes of text.
enum { LONGEST_EXPANSION = 1 << 16, DEEPEST_ARGUMENTS = 4 };

struct expansion {
    struct buffer *text;
    jmp_buf too_long;
};

static void take_piece(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;
    if (expansion->text->count > LONGEST_EXPANSION)
        longjmp(expansion->too_long, 1);
    buffer_put(expansion->text, piece, size);
}

// Rust goes first, because its older symbols are also valid C++.
static bool expand(const char *symbol, int options, struct buffer *text)
{
    struct expansion expansion = {.text = text};
    text->count = 0;
    if (setjmp(expansion.too_long))
        return false;
    if (rust_demangle_callback(symbol, options, take_piece, &expansion))
        return true;
    text->count = 0;
    return cplus_demangle_v3_callback(symbol, options, take_piece, &expansion);
}

// Clang 18 and later may declare a template's parameter among its arguments, with `Tn`, which libiberty does not know.
// What stands before those arguments is still a name.
static bool expand_up_to_arguments(const char *symbol, struct buffer *text)
{
    const char *declaration = strstr(symbol, "Tn");
    if (!declaration || strncmp(symbol, "_Z", strlen("_Z")) != 0 || declaration - symbol > DEMANGLE_RECURSION_LIMIT)
        return false;
    const char *end_of_scopes = symbol[strlen("_Z")] == 'N' ? "E" : "";
    bool is_expanded = false;
    for (int length = (int)(declaration - symbol); !is_expanded && length > 0; length--) {
        if (symbol[length] != 'I')
            continue;
        char *start = text_format("%.*s%s", length, symbol, end_of_scopes);
        is_expanded = expand(start, DMGL_PARAMS | DMGL_ANSI, text);
        free(start);
    }
    if (is_expanded)
        buffer_put_text(text, vector_last(text) == '<' ? " <…>" : "<…>");
    return is_expanded;
}

// The length of the operator or arrow at the start of the text, whose angle brackets are not brackets; else 1.
static size_t token_length(const char *text)
{
    static const char keyword[] = "operator";
    size_t length = strlen(keyword);
    if (*text == *keyword && strncmp(text, keyword, length) == 0)
        return length + strspn(text + length, "<=>-");
    return text[0] == '-' && text[1] == '>' ? 2 : 1;
}

// Leaves out what lies in more than `most` angle brackets. False if they do not pair up, as in `f<(1)<(2)>`.
static bool put_abbreviated(const char *text, size_t most, struct buffer *out)
{
    // Rust's `<Type as Trait>::method` would have little left without its first pair.
    most += *text == '<';
    size_t depth = 0;
    for (size_t length = 0; *text; text += length) {
        length = token_length(text);
        if (*text == '>' && depth-- == 0)
            return false;
        if (depth <= most)
            buffer_put(out, text, length);
        if (*text == '<' && depth++ == most)
            buffer_put_text(out, "…");
    }
    return depth == 0;
}

static void put_fitting(const char *text, size_t room, size_t depth, struct buffer *out)
{
    size_t start = out->count;
    bool is_whole = strlen(text) <= room;
    for (; !is_whole; depth--) {
        is_whole = !put_abbreviated(text, depth, out);
        if (!is_whole && (depth == 0 || out->count - start <= room))
            return;
        out->count = start;
    }
    buffer_put_text(out, text);
}

static void demangle(const char *symbol, int options, size_t room, size_t depth, struct buffer *out)
{
    struct buffer text = {0};
    if (expand(symbol, options | DMGL_ANSI | DMGL_RET_DROP, &text) || expand_up_to_arguments(symbol, &text))
        put_fitting(buffer_text(&text), room, depth, out);
    else
        buffer_put_text(out, symbol);
    buffer_free(&text);
}

void demangle_signature(const char *symbol, size_t room, struct buffer *out)
{
    demangle(symbol, DMGL_PARAMS, room, DEEPEST_ARGUMENTS, out);
}

void demangle_briefly(const char *symbol, struct buffer *out)
{
    demangle(symbol, DMGL_NO_OPTS, 0, 0, out);
}

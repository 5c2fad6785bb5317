#include "formats/memprof/yaml/digest.h"

#include "base/text_lines.h"

// Asking libyaml is slow, so it is asked only so often: at first, and then for so many bytes of text.
enum { MOST_SHAPES = 64, FIRST_LESSONS = 64, BYTES_PER_LESSON = 4096 };

struct maker {
    struct digest digest;
    struct bytes source;
    const uint8_t *copied;  // The digest stands for the source up to here.
    size_t character_count; // Of the digest.
    size_t last_shape, lesson_count;
};

// What tells whether a node may start.
struct surroundings {
    const uint8_t *line;
    bool is_line_head;   // The line has had only blanks and dashes.
    size_t key_column;   // Where the last head ended.
    bool is_among_words; // Of a list in square brackets that has had nothing else.
    uint8_t previous;    // The last byte that is no blank and in no comment.
};

static struct bytes source_from(const struct maker *maker, const uint8_t *at)
{
    return (struct bytes){at, (size_t)(maker->source.data + maker->source.size - at)};
}

static void put_text(struct maker *maker, struct bytes text)
{
    enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    buffer_put(&maker->digest.text, text.data, text.size);
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & CONTINUATION_MASK) != CONTINUATION;
    maker->character_count += count;
}

static bool separates_items(struct bytes gap)
{
    size_t marks = 0;
    for (size_t i = 0; i < gap.size; i++) {
        if (gap.data[i] == '-' || gap.data[i] == ',')
            marks++;
        else if (gap.data[i] != ' ' && !is_line_end(gap.data[i]))
            return false;
    }
    return marks == 1;
}

// It has the last shape, and belongs to the last run.
static void add_node(struct maker *maker, struct bytes node)
{
    struct digest *digest = &maker->digest;
    struct shape *shape = &digest->shapes.items[maker->last_shape];
    buffer_put_uleb(&digest->nodes, maker->last_shape);
    for (size_t i = 0; i < shape->value_count; i++)
        buffer_put_uleb(&digest->nodes, shape_value(shape, i)->size);
    vector_last(&digest->runs).count++;
    maker->copied = node.data + node.size;
}

// The size of the node with which `text` starts, or zero. Its shape becomes the last one.
static size_t match_known(struct maker *maker, struct bytes text, size_t layout)
{
    for (size_t left = maker->digest.shapes.count; left; left--) {
        struct shape *shape = &maker->digest.shapes.items[maker->last_shape];
        size_t size = shape->layout == layout ? shape_match(shape, text) : 0;
        if (size)
            return size;
        if (++maker->last_shape == maker->digest.shapes.count)
            maker->last_shape = 0;
    }
    return 0;
}

static size_t match_new(struct maker *maker, struct bytes text, size_t layout)
{
    size_t lessons = FIRST_LESSONS + ((size_t)(text.data - maker->source.data) / BYTES_PER_LESSON);
    if (maker->digest.shapes.count == MOST_SHAPES || maker->lesson_count >= lessons)
        return 0;
    struct bytes node = shape_extent(text, layout);
    if (!node.size)
        return 0;
    maker->lesson_count++;
    struct shape shape;
    size_t size = shape_learn(&shape, node, layout) ? shape_match(&shape, text) : 0;
    if (size) {
        maker->last_shape = maker->digest.shapes.count;
        vector_push(&maker->digest.shapes, shape);
    }
    return size;
}

// False if no node starts at `at`. A run goes on only past a separator that libyaml gets to see just before it, so
// the first item of a list is a run of its own.
static bool take_run(struct maker *maker, const uint8_t *at, size_t layout)
{
    size_t size = match_known(maker, source_from(maker, at), layout);
    if (!size)
        size = match_new(maker, source_from(maker, at), layout);
    if (!size)
        return false;
    struct bytes gap = {maker->copied, (size_t)(at - maker->copied)};
    bool may_go_on = maker->digest.runs.count && separates_items(gap);
    put_text(maker, gap);
    struct node_run run = {
        .alias_index = maker->character_count, .start = at, .gap = gap.size, .is_block_style = is_block_layout(layout)};
    vector_push(&maker->digest.runs, run);
    put_text(maker, (struct bytes){(const uint8_t *)"*m ", strlen("*m ")});
    while (size) {
        add_node(maker, (struct bytes){at, size});
        struct cursor rest = cursor_over(source_from(maker, maker->copied));
        if (!may_go_on || !bytes_equal(cursor_bytes(&rest, gap.size), gap))
            break;
        at = rest.at;
        size = match_known(maker, source_from(maker, at), layout);
    }
    return true;
}

// At a byte that is no blank and in no comment. Returns where to go on.
static const uint8_t *pass_token(struct maker *maker, struct surroundings *around, const uint8_t *at)
{
    size_t column = (size_t)(at - around->line);
    uint8_t previous = around->previous;
    bool is_taken = false;
    around->previous = *at;
    if (around->is_line_head && *at == '-')
        return at + 1;
    if (*at == '{' && (previous == '-' || previous == ':' || previous == ',' || previous == '['))
        is_taken = take_run(maker, at, FLOW_MAPPING);
    else if (around->is_among_words && *at != ',')
        is_taken = take_run(maker, at, FLOW_ITEM);
    else if (around->is_line_head && (previous == '-' || (previous == ':' && column > around->key_column)))
        is_taken = take_run(maker, at, column);
    if (around->is_line_head)
        around->key_column = column;
    around->is_line_head = false;
    around->is_among_words = *at == '[' ? previous == ':' : around->is_among_words && (is_taken || *at == ',');
    return is_taken ? maker->copied : at + 1;
}

struct digest digest_create(const char *heading, struct bytes text)
{
    struct cursor rest = text_lines_over(text).rest;
    const uint8_t *end = rest.at + rest.left;
    struct maker maker = {.source = text, .copied = rest.at};
    put_text(&maker, (struct bytes){(const uint8_t *)heading, strlen(heading)});
    struct surroundings around = {.line = rest.at, .is_line_head = true};
    for (const uint8_t *at = rest.at; at < end;) {
        if (*at == ' ') {
            at++;
        } else if (is_line_end(*at)) {
            around.line = ++at;
            around.is_line_head = true;
        } else if (*at == '#') {
            while (at < end && !is_line_end(*at))
                at++;
        } else {
            at = pass_token(&maker, &around, at);
        }
    }
    put_text(&maker, source_from(&maker, maker.copied));
    return maker.digest;
}

void digest_free(struct digest *digest)
{
    buffer_free(&digest->text);
    vector_free(&digest->shapes);
    buffer_free(&digest->nodes);
    vector_free(&digest->runs);
}

bool digest_open_run(struct digest *digest, size_t index, bool in_brackets)
{
    if (digest_is_read(digest))
        return false;
    struct node_run run = digest->runs.items[digest->runs_opened];
    if (run.alias_index != index || (run.is_block_style && in_brackets))
        return false;
    digest->rest_of_run = run;
    digest->runs_opened++;
    return true;
}

struct shape *digest_next_node(struct digest *digest)
{
    struct node_run *run = &digest->rest_of_run;
    if (!run->count)
        return NULL;
    struct cursor sizes = cursor_from(buffer_bytes(&digest->nodes), digest->nodes_offset);
    struct shape *shape = &digest->shapes.items[cursor_uleb(&sizes)];
    const uint8_t *at = run->start;
    for (size_t i = 0; i < shape->value_count; i++) {
        struct bytes value = {at + shape->fixed[i].size, cursor_uleb(&sizes)};
        *shape_value(shape, i) = value;
        at = value.data + value.size;
    }
    digest->nodes_offset = digest->nodes.count - sizes.left;
    if (--run->count)
        run->start = at + shape->fixed[shape->value_count].size + run->gap;
    return shape;
}

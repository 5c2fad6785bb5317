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

// What tells whether a mapping may start.
struct surroundings {
    const uint8_t *line;
    bool is_line_head; // The line has had only blanks and dashes.
    size_t key_column; // Where the last head ended.
    uint8_t previous;  // The last byte that is no blank and in no comment.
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
static void add_mapping(struct maker *maker, struct bytes mapping)
{
    struct digest *digest = &maker->digest;
    struct shape *shape = &digest->shapes.items[maker->last_shape];
    buffer_put_uleb(&digest->mappings, maker->last_shape);
    for (size_t i = 0; i < shape->value_count; i++)
        buffer_put_uleb(&digest->mappings, shape_value(shape, i)->size);
    vector_last(&digest->runs).count++;
    maker->copied = mapping.data + mapping.size;
}

static size_t match_whole(struct shape *shape, struct bytes text, size_t column)
{
    size_t size = shape->column == column ? shape_match(shape, text) : 0;
    if (size && column != IN_BRACES && !block_mapping_ends((struct bytes){text.data + size, text.size - size}, column))
        return 0;
    return size;
}

// The size of the mapping with which `text` starts, or zero. Its shape becomes the last one.
static size_t match_known(struct maker *maker, struct bytes text, size_t column)
{
    for (size_t left = maker->digest.shapes.count; left; left--) {
        size_t size = match_whole(&maker->digest.shapes.items[maker->last_shape], text, column);
        if (size)
            return size;
        if (++maker->last_shape == maker->digest.shapes.count)
            maker->last_shape = 0;
    }
    return 0;
}

static size_t match_new(struct maker *maker, struct bytes text, size_t column)
{
    size_t lessons = FIRST_LESSONS + ((size_t)(text.data - maker->source.data) / BYTES_PER_LESSON);
    if (maker->digest.shapes.count == MOST_SHAPES || maker->lesson_count >= lessons)
        return 0;
    struct bytes mapping = shape_extent(text, column);
    if (!mapping.size)
        return 0;
    maker->lesson_count++;
    struct shape shape;
    size_t size = shape_learn(&shape, mapping, column) ? match_whole(&shape, text, column) : 0;
    if (size) {
        maker->last_shape = maker->digest.shapes.count;
        vector_push(&maker->digest.shapes, shape);
    }
    return size;
}

// False if no mapping starts at `at`. A run goes on only past a separator that libyaml gets to see just before it, so
// the first item of a list is a run of its own.
static bool take_run(struct maker *maker, const uint8_t *at, size_t column)
{
    size_t size = match_known(maker, source_from(maker, at), column);
    if (!size)
        size = match_new(maker, source_from(maker, at), column);
    if (!size)
        return false;
    struct bytes gap = {maker->copied, (size_t)(at - maker->copied)};
    bool may_go_on = maker->digest.runs.count && separates_items(gap);
    put_text(maker, gap);
    struct mapping_run run = {
        .alias_index = maker->character_count, .start = at, .gap = gap.size, .is_block_style = column != IN_BRACES};
    vector_push(&maker->digest.runs, run);
    put_text(maker, (struct bytes){(const uint8_t *)"*m ", strlen("*m ")});
    while (size) {
        add_mapping(maker, (struct bytes){at, size});
        struct cursor rest = cursor_over(source_from(maker, maker->copied));
        if (!may_go_on || !bytes_equal(cursor_bytes(&rest, gap.size), gap))
            break;
        at = rest.at;
        size = match_known(maker, source_from(maker, at), column);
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
        is_taken = take_run(maker, at, IN_BRACES);
    else if (around->is_line_head && (previous == '-' || (previous == ':' && column > around->key_column)))
        is_taken = take_run(maker, at, column);
    if (around->is_line_head)
        around->key_column = column;
    around->is_line_head = false;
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
    buffer_free(&digest->mappings);
    vector_free(&digest->runs);
}

bool digest_open_run(struct digest *digest, size_t index, bool in_brackets)
{
    if (digest_is_read(digest))
        return false;
    struct mapping_run run = digest->runs.items[digest->runs_opened];
    if (run.alias_index != index || (run.is_block_style && in_brackets))
        return false;
    digest->rest_of_run = run;
    digest->runs_opened++;
    return true;
}

struct shape *digest_next_mapping(struct digest *digest)
{
    struct mapping_run *run = &digest->rest_of_run;
    if (!run->count)
        return NULL;
    struct cursor sizes = cursor_from(buffer_bytes(&digest->mappings), digest->mappings_offset);
    struct shape *shape = &digest->shapes.items[cursor_uleb(&sizes)];
    const uint8_t *at = run->start;
    for (size_t i = 0; i < shape->value_count; i++) {
        struct bytes value = {at + shape->fixed[i].size, cursor_uleb(&sizes)};
        *shape_value(shape, i) = value;
        at = value.data + value.size;
    }
    digest->mappings_offset = digest->mappings.count - sizes.left;
    if (--run->count)
        run->start = at + shape->fixed[shape->value_count].size + run->gap;
    return shape;
}

#include "pipeline/report/drawing.h"

#include <math.h>

#include "base/sort.h"
#include "formats/binary/demangling.h"
#include "pipeline/cli/json.h"

enum { MOST_FUNCTIONS = 50000, MOST_FRAMES = 500000, SIGNATURE_ROOM = 400, LONGEST_NAME = 2000 };

#define LEFT_OUT UINT32_MAX

struct ranked {
    double weight;
    uint64_t guid;
    uint32_t index;
};

struct drawing {
    struct buffer *json;
    const struct frame_tree *tree;
    size_t sides;
    VECTOR(struct ranked) functions;
    uint32_t *function_ranks; // By index in the tree.
};

static bool ranks_higher(const struct ranked *left, const struct ranked *right)
{
    return left->weight != right->weight ? left->weight > right->weight : left->guid < right->guid;
}

DEFINE_SORT(sort_ranked, struct ranked, ranks_higher)

static bool is_larger(const double *left, const double *right)
{
    return *left > *right;
}

DEFINE_SORT(sort_widths, double, is_larger)

static void put_number(struct buffer *json, double number)
{
    if (number < 0x1p63)
        buffer_put_decimal(json, (uint64_t)number);
    else
        buffer_format(json, "%.0f", number);
    buffer_put_u8(json, ',');
}

// Takes the place of the last comma, if the array or object has one.
static void put_end(struct buffer *json, char bracket)
{
    json->count -= vector_last(json) == ',';
    buffer_format(json, "%c,", bracket);
}

// An array of `value`, an expression in `row`.
#define PUT_ARRAY(json, row_count, value)              \
    do {                                               \
        buffer_put_u8(json, '[');                      \
        for (size_t row = 0; row < (row_count); row++) \
            put_number(json, value);                   \
        put_end(json, ']');                            \
    } while (0)

#define PUT_COLUMN(json, name, row_count, value) \
    do {                                         \
        buffer_put_text(json, "\"" name "\":");  \
        PUT_ARRAY(json, row_count, value);       \
    } while (0)

// One such array for each `side`.
#define PUT_COLUMNS(json, name, sides, row_count, value) \
    do {                                                 \
        buffer_put_text(json, "\"" name "\":[");         \
        for (size_t side = 0; side < (sides); side++)    \
            PUT_ARRAY(json, row_count, value);           \
        put_end(json, ']');                              \
    } while (0)

// By the larger of a function's two shares, so that one that has vanished is still listed.
static void choose_functions(struct drawing *drawing)
{
    const struct frame_tree *tree = drawing->tree;
    drawing->function_ranks = allocate(uint32_t, tree->functions.count);
    for (uint32_t i = 0; i < tree->functions.count; i++) {
        double share = 0;
        for (size_t side = 0; side < drawing->sides; side++)
            share = fmax(share, tree->functions.entries[i].value.total[side] / tree->frames.items[0].total[side]);
        if (share > 0)
            vector_push(&drawing->functions, (struct ranked){share, tree->functions.entries[i].key, i});
        drawing->function_ranks[i] = LEFT_OUT;
    }
    sort_ranked(drawing->functions.items, drawing->functions.count);
    drawing->functions.count = MIN(drawing->functions.count, MOST_FUNCTIONS);
    for (uint32_t rank = 0; rank < drawing->functions.count; rank++)
        drawing->function_ranks[drawing->functions.items[rank].index] = rank;
}

static const struct function_sums *function_at(const struct drawing *drawing, size_t rank)
{
    return &drawing->tree->functions.entries[drawing->functions.items[rank].index].value;
}

static json_t *take_name(struct buffer *text)
{
    enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    if (text->count > LONGEST_NAME) {
        text->count = LONGEST_NAME;
        while (text->count && (text->items[text->count] & CONTINUATION_MASK) == CONTINUATION)
            text->count--;
        buffer_put_text(text, "…");
    }
    json_t *name = json_text(buffer_text(text));
    text->count = 0;
    return name;
}

// [symbol], or [symbol, signature, brief name] if it is mangled.
static void put_spellings(struct buffer *json, const struct name *name)
{
    struct buffer text = {0};
    json_t *spellings = json_array();
    buffer_put_text(&text, name->text);
    json_array_append_new(spellings, take_name(&text));
    demangle_signature(name->text, SIGNATURE_ROOM, &text);
    if (strcmp(buffer_text(&text), name->text) != 0) {
        json_array_append_new(spellings, take_name(&text));
        demangle_briefly(name->text, &text);
        json_array_append_new(spellings, take_name(&text));
    }
    json_append_to(json, spellings, JSON_COMPACT);
    buffer_put_u8(json, ',');
    json_decref(spellings);
    buffer_free(&text);
}

static void put_names(const struct drawing *drawing, int threads)
{
    enum { SHARD_SIZE = 256 };
    size_t count = drawing->functions.count;
    size_t shard_count = howmany(count, SHARD_SIZE);
    struct buffer *shards = allocate_zeroed(struct buffer, shard_count);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (shard_count > 1)
    for (size_t shard = 0; shard < shard_count; shard++)
        for (size_t rank = shard * SHARD_SIZE; rank < MIN(count, (shard + 1) * SHARD_SIZE); rank++)
            put_spellings(&shards[shard], function_at(drawing, rank)->name);
    buffer_put_text(drawing->json, "\"names\":[");
    for (size_t shard = 0; shard < shard_count; shard++) {
        buffer_put(drawing->json, shards[shard].items, shards[shard].count);
        buffer_free(&shards[shard]);
    }
    put_end(drawing->json, ']');
    free(shards);
}

static void put_functions(const struct drawing *drawing, int threads)
{
    struct buffer *json = drawing->json;
    size_t count = drawing->functions.count;
    size_t sampled = 0;
    for (size_t i = 0; i < drawing->tree->functions.count; i++)
        sampled += drawing->tree->functions.entries[i].value.total[SIDE_PROFILE] > 0;
    buffer_format(json, "\"functions\":{\"all\":%zu,", sampled);
    put_names(drawing, threads);
    PUT_COLUMNS(json, "own", drawing->sides, count, function_at(drawing, row)->own[side]);
    PUT_COLUMNS(json, "total", drawing->sides, count, function_at(drawing, row)->total[side]);
    put_end(json, '}');
}

// Which frames are drawn: those wider than `width`, and the first `ties` of those just as wide.
struct frame_cut {
    double width;
    size_t ties;
    size_t frame_count; // Of all that have a width.
};

static struct frame_cut find_cut(const struct frame_tree *tree)
{
    VECTOR(double) widths = {0};
    for (size_t i = 1; i < tree->frames.count; i++)
        if (tree->frames.items[i].total[SIDE_PROFILE] > 0)
            vector_push(&widths, tree->frames.items[i].total[SIDE_PROFILE]);
    struct frame_cut cut = {.frame_count = widths.count};
    if (widths.count > MOST_FRAMES) {
        sort_widths(widths.items, widths.count);
        cut.width = widths.items[MOST_FRAMES];
        PARTITION_POINT(wider, MOST_FRAMES, widths.items[wider] > cut.width);
        cut.ties = MOST_FRAMES - wider;
    }
    vector_free(&widths);
    return cut;
}

static bool cut_admits(struct frame_cut *cut, double width)
{
    if (width != cut->width || !cut->ties)
        return width > cut->width;
    cut->ties--;
    return true;
}

// Breadth first, so that the number of each frame's children is all that the shape of the tree needs.
static void put_frames(const struct drawing *drawing)
{
    const struct frame *all = drawing->tree->frames.items;
    struct frame_cut cut = find_cut(drawing->tree);
    VECTOR(struct frame) drawn = {0};
    vector_reserve(&drawn, MIN(cut.frame_count, MOST_FRAMES) + 1);
    vector_push(&drawn, all[0]);
    for (size_t i = 0; i < drawn.count; i++) {
        struct frame parent = drawn.items[i];
        size_t first = drawn.count;
        for (size_t j = 0; j < parent.child_count; j++) {
            struct frame child = all[parent.first_child + j];
            child.function = drawing->function_ranks[child.function];
            if (child.function != LEFT_OUT && cut_admits(&cut, child.total[SIDE_PROFILE]))
                vector_push(&drawn, child);
        }
        drawn.items[i].child_count = (uint32_t)(drawn.count - first);
    }
    struct buffer *json = drawing->json;
    buffer_format(json, "\"frames\":{\"all\":%zu,", cut.frame_count);
    PUT_COLUMN(json, "function", drawn.count, drawn.items[row].function);
    PUT_COLUMN(json, "children", drawn.count, drawn.items[row].child_count);
    PUT_COLUMN(json, "inlined", drawn.count, drawn.items[row].is_inlined);
    PUT_COLUMN(json, "own", drawn.count, drawn.items[row].own[SIDE_PROFILE]);
    PUT_COLUMNS(json, "total", drawing->sides, drawn.count, drawn.items[row].total[side]);
    put_end(json, '}');
    vector_free(&drawn);
}

static uint32_t rank_of(const struct drawing *drawing, const struct hot_line *line)
{
    return drawing->function_ranks[map_find(&drawing->tree->functions, &line->guid)];
}

static void put_lines(const struct drawing *drawing, const struct hot_lines *hot)
{
    VECTOR(struct hot_line) lines = {0};
    for (size_t i = 0; i < hot->lines.count; i++)
        if (rank_of(drawing, &hot->lines.items[i]) != LEFT_OUT)
            vector_push(&lines, hot->lines.items[i]);
    struct buffer *json = drawing->json;
    buffer_format(json, "\"lines\":{\"all\":%zu,", hot->line_count);
    PUT_COLUMN(json, "sums", drawing->sides, hot->total[row]);
    PUT_COLUMN(json, "function", lines.count, rank_of(drawing, &lines.items[row]));
    PUT_COLUMN(json, "line", lines.count, lines.items[row].location.line);
    PUT_COLUMN(json, "discriminator", lines.count, lines.items[row].location.discriminator);
    PUT_COLUMNS(json, "count", drawing->sides, lines.count, lines.items[row].count[side]);
    put_end(json, '}');
    vector_free(&lines);
}

void drawing_put(struct buffer *json, const struct frame_tree *tree, const struct hot_lines *lines, size_t sides,
                 int threads)
{
    struct drawing drawing = {.json = json, .tree = tree, .sides = sides};
    choose_functions(&drawing);
    put_functions(&drawing, threads);
    put_frames(&drawing);
    put_lines(&drawing, lines);
    json->count -= strlen(",");
    vector_free(&drawing.functions);
    free(drawing.function_ranks);
}

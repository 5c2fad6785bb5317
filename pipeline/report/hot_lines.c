#include "pipeline/report/hot_lines.h"

#include "base/sort.h"

struct line_key {
    uint64_t guid;
    struct location location;
};

struct line_sums {
    double count[SIDE_COUNT];
};

typedef MAP(struct line_key, struct line_sums) line_map;

static void add_lines(line_map *lines, const struct record *record, enum side side)
{
    for (size_t i = 0; i < record->lines.count; i++) {
        struct line_count line = record->lines.items[i];
        struct line_key key = {record->name->guid, line.location};
        if (line.count)
            map_value(lines, &key)->count[side] += (double)line.count;
    }
    for (size_t i = 0; i < record->inlinees.count; i++)
        if (!(record->inlinees.items[i].record->attributes & ATTRIBUTE_ALSO_IN_BASE))
            add_lines(lines, record->inlinees.items[i].record, side);
    for (size_t i = 0; i < record->contexts.count; i++)
        add_lines(lines, record->contexts.items[i].record, side);
}

static bool is_hotter(const struct hot_line *left, const struct hot_line *right)
{
    if (left->count[SIDE_PROFILE] != right->count[SIDE_PROFILE])
        return left->count[SIDE_PROFILE] > right->count[SIDE_PROFILE];
    if (left->guid != right->guid)
        return left->guid < right->guid;
    return location_order(left->location) < location_order(right->location);
}

DEFINE_SORT(sort_lines, struct hot_line, is_hotter)

struct hot_lines hot_lines_find(const struct profile *const profiles[SIDE_COUNT], size_t most)
{
    line_map sums = {0};
    for (enum side side = 0; side < SIDE_COUNT && profiles[side]; side++)
        for (size_t i = 0; i < profiles[side]->functions.count; i++)
            add_lines(&sums, profiles[side]->functions.entries[i].value, side);
    struct hot_lines hot = {0};
    for (size_t i = 0; i < sums.count; i++) {
        struct hot_line line = {.guid = sums.entries[i].key.guid, .location = sums.entries[i].key.location};
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            line.count[side] = sums.entries[i].value.count[side];
            hot.total[side] += line.count[side];
        }
        if (line.count[SIDE_PROFILE] > 0)
            vector_push(&hot.lines, line);
    }
    map_free(&sums);
    sort_lines(hot.lines.items, hot.lines.count);
    hot.line_count = hot.lines.count;
    hot.lines.count = MIN(hot.lines.count, most);
    return hot;
}

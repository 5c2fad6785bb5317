#include "stages/symbolize/spans.h"

#include "base/sort.h"

static inline bool starts_before(const struct counted_pair *left, const struct counted_pair *right)
{
    return left->pair.from < right->pair.from;
}

static inline bool ends_before(const struct counted_pair *left, const struct counted_pair *right)
{
    return left->pair.to < right->pair.to;
}

DEFINE_SORT(sort_by_start, struct counted_pair, starts_before)
DEFINE_SORT(sort_by_end, struct counted_pair, ends_before)

const pair_list *spans_cut(struct span_cutter *cutter)
{
    size_t count = cutter->ranges.count;
    struct counted_pair *starts = cutter->ranges.items;
    cutter->ranges.count = cutter->ends.count = cutter->spans.count = 0;
    sort_by_start(starts, count);
    vector_append(&cutter->ends, starts, count);
    struct counted_pair *ends = cutter->ends.items;
    sort_by_end(ends, count);

    __uint128_t sum = 0;
    uint64_t from = 0;
    for (size_t opened = 0, closed = 0; closed < count;) {
        if (opened == closed)
            from = starts[opened].pair.from;
        for (; opened < count && starts[opened].pair.from == from; opened++)
            sum += starts[opened].count;
        uint64_t to = ends[closed].pair.to;
        if (opened < count)
            to = MIN(to, starts[opened].pair.from - 1);
        vector_push(&cutter->spans, (struct counted_pair){{from, to}, (uint64_t)MIN(sum, UINT64_MAX)});
        for (; closed < count && ends[closed].pair.to == to; closed++)
            sum -= ends[closed].count;
        from = to + 1;
    }
    return &cutter->spans;
}

void span_cutter_free(struct span_cutter *cutter)
{
    vector_free(&cutter->ranges);
    vector_free(&cutter->ends);
    vector_free(&cutter->spans);
}

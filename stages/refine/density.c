#include "stages/refine/density.h"

#include "base/sort.h"
#include "formats/sample/summary.h"

struct body {
    double density;
    uint64_t samples, lines;
};

typedef VECTOR(struct body) bodies;

static bool is_denser(const struct body *left, const struct body *right)
{
    return left->density != right->density ? left->density > right->density : left->samples < right->samples;
}

DEFINE_SORT(sort_bodies, struct body, is_denser)

static void measure(struct body *body, const struct record *record)
{
    body->lines += record->lines.count;
    for (size_t i = 0; i < record->lines.count; i++)
        add_count(&body->samples, record->lines.items[i].count);
    for (size_t i = 0; i < record->inlinees.count; i++)
        measure(body, record->inlinees.items[i].record);
}

static void measure_contexts(bodies *list, const struct record *record)
{
    struct body body = {0};
    measure(&body, record);
    if (body.lines) {
        body.density = (double)body.samples / (double)body.lines;
        vector_push(list, body);
    }
    for (size_t i = 0; i < record->contexts.count; i++)
        measure_contexts(list, record->contexts.items[i].record);
}

struct density profile_density(const struct profile *profile, int cutoff, int threads)
{
    bodies all = {0};
#pragma omp parallel num_threads(threads)
    {
        bodies own = {0};
#pragma omp for schedule(dynamic, 16) nowait
        for (size_t i = 0; i < profile->functions.count; i++)
            measure_contexts(&own, profile->functions.entries[i].value);
#pragma omp critical(density)
        vector_append(&all, own.items, own.count);
        vector_free(&own);
    }
    sort_bodies(all.items, all.count);
    uint64_t total = 0;
    for (size_t i = 0; i < all.count; i++)
        add_count(&total, all.items[i].samples);

    // In single precision, to stop at the same function as llvm-profgen.
    float wanted = (float)total * (float)cutoff / SUMMARY_SCALE;
    struct density density = {.cutoff = cutoff};
    uint64_t reached = 0;
    for (size_t i = 0; i < all.count && (float)reached < wanted; i++) {
        add_count(&reached, all.items[i].samples);
        density.value = all.items[i].density;
    }
    vector_free(&all);
    return density;
}

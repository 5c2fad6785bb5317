#include "pipeline/batch/gates.h"

#include <math.h>
#include <unistd.h>

#include "pipeline/steps/profile_input.h"
#include "stages/refine/overlap.h"

static const struct {
    const char *option, *value_name, *help, *key, *words;
    double highest;
} gates[GATE_COUNT] = {
    [GATE_DENSITY] = {"min-density", "N", "the least mean count of a hot function's lines; 50 is ample", "density",
                      "density", (double)INFINITY},
    [GATE_LINE_COVERAGE] = {"min-line-coverage", "SHARE", "the least share of executed code with lines, 0 to 1",
                            "line_coverage", "line coverage", 1},
    [GATE_OVERLAP] = {"min-overlap", "SHARE", "the least overlap with the published profile, 0 to 1", "overlap",
                      "overlap with the published profile", 1},
};

// An overlap is a long sum, and so falls just short of 1 for equal profiles.
static const double overlap_steps = 1e9;

void declare_gates(struct option_set *set, double minimums[GATE_COUNT])
{
    set->group = "Gates: a profile that fails one is not published";
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        minimums[gate] = (double)NAN;
        option_real(set, gates[gate].option, gates[gate].value_name, &minimums[gate], gates[gate].help);
    }
}

bool gates_check_minimums(const double minimums[GATE_COUNT], struct error *error)
{
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        if (minimums[gate] < 0)
            return fail(error, "--%s must not be negative", gates[gate].option);
        if (minimums[gate] > gates[gate].highest)
            return fail(error, "--%s is a share between 0 and 1, such as 0.9", gates[gate].option);
    }
    return true;
}

// Both are read from their files, so that hashed names and a size limit count on both sides.
static bool measure_overlap(const struct candidate *candidate, struct run *run, double *overlap, struct error *error)
{
    struct profile published = {.names = run->names};
    struct profile made = {.names = run->names};
    struct warnings ignored = {0};
    bool read = profile_read(candidate->published_path, &published, run->threads, &ignored, error) &&
                profile_read(candidate->path, &made, run->threads, &ignored, error);
    if (read)
        *overlap = round(profile_flat_overlap(&published, &made, run->threads) * overlap_steps) / overlap_steps;
    warnings_free(&ignored);
    profile_free(&published);
    profile_free(&made);
    return read;
}

bool gates_judge(struct run *run, const double minimums[GATE_COUNT], const struct candidate *candidate, json_t *report)
{
    double values[GATE_COUNT] = {candidate->quality->density.value, candidate->quality->coverage.described,
                                 (double)NAN};
    if (access(candidate->published_path, F_OK) == 0) {
        struct error error;
        if (!measure_overlap(candidate, run, &values[GATE_OVERLAP], &error)) {
            warnings_add(&run->warnings, "%s; its overlap is taken as 0", error.message);
            values[GATE_OVERLAP] = 0;
        }
        json_object_set_new(report, gates[GATE_OVERLAP].key, json_real(values[GATE_OVERLAP]));
    }
    json_t *results = json_array();
    struct buffer failures = {0};
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        if (isnan(minimums[gate]))
            continue;
        bool passed = isnan(values[gate]) || values[gate] >= minimums[gate];
        json_array_append_new(results, json_pack("{ss sf so? sb}", "name", gates[gate].key, "minimum", minimums[gate],
                                                 "value", json_real(values[gate]), "passed", passed));
        if (!passed)
            buffer_format(&failures, "%sits %s is %g, below --%s %g", failures.count ? "; " : "", gates[gate].words,
                          values[gate], gates[gate].option, minimums[gate]);
    }
    json_object_set_new(report, "gates", results);
    bool passed = !failures.count || fail(&run->error, "%s", buffer_text(&failures));
    buffer_free(&failures);
    return passed;
}

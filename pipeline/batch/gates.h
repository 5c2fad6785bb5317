// The checks that a profile must pass to replace the published one.
#pragma once

#include "pipeline/batch/request.h"
#include "pipeline/steps/conversion.h"

void declare_gates(struct option_set *set, double minimums[GATE_COUNT]);
// For wrong usage.
bool gates_check_minimums(const double minimums[GATE_COUNT], struct error *error);

struct candidate {
    const struct profile_quality *quality;
    const char *path;
    const char *published_path; // The file need not exist.
};

// Adds "gates" to the report, and "overlap" if there is a published profile. Fails with the gates that were not passed.
bool gates_judge(struct run *run, const double minimums[GATE_COUNT], const struct candidate *candidate, json_t *report);

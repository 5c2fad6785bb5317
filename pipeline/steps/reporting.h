// What `count` and `generate` say once their output is written.
#pragma once

#include "pipeline/steps/conversion.h"

// Each prints the warnings and the account of samples, and writes them to `report_path` unless that is null.
bool report_counts(struct conversion *conversion, const char *report_path);
// With the profile's density and coverage.
bool report_profile(struct conversion *conversion, const struct refine_options *options, const char *report_path);

// {"density", "line_coverage"}
json_t *quality_json(const struct profile_quality *quality);

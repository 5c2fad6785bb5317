#include "pipeline/steps/reporting.h"

#include <stdio.h>

#include "pipeline/cli/json.h"

enum { PERCENT = 100 };

json_t *quality_json(const struct profile_quality *quality)
{
    return json_pack("{sf sf}", "density", quality->density.value, "line_coverage", quality->coverage.described);
}

// `quality` may be null.
static bool write_report(const struct conversion *conversion, const struct profile_quality *quality, const char *path)
{
    struct run *run = conversion->run;
    json_t *report =
        json_pack("{so so so so}", "samples", account_json(&conversion->account, &conversion->use), "bytes_read",
                  json_count(conversion->bytes_read), "warnings", json_warnings(&run->warnings), "stages",
                  json_stages(run, conversion->bytes_read, samples_read(&conversion->account)));
    if (quality)
        json_object_update_new(report, quality_json(quality));
    return json_file_write(path, report, &run->error) ||
           fail_in(&run->error, "the output was written, but not the report");
}

static bool report(struct conversion *conversion, const struct profile_quality *quality, const char *path)
{
    bool done = !path || write_report(conversion, quality, path);
    print_warnings(&conversion->run->warnings);
    print_account(&conversion->account, &conversion->use);
    return done;
}

bool report_counts(struct conversion *conversion, const char *report_path)
{
    return report(conversion, NULL, report_path);
}

// In llvm-profgen's words, which scripts read.
static void print_density(const struct density *density, const struct refine_options *options)
{
    if (density->value == 0)
        print_note("warning: The output profile is empty or the --profile-density-cutoff-hot option is set too low. "
                   "Please check your command.");
    else if (density->value < options->density_threshold)
        print_note("warning: Sample PGO is estimated to optimize better with %.1fx more samples. Please consider "
                   "increasing sampling rate or profiling for longer duration to get more samples.",
                   options->density_threshold / density->value);
    if (options->shows_density)
        printf("Functions with density >= %.1f account for %.2f%% total sample counts.\n", density->value,
               density->cutoff / ((double)SUMMARY_SCALE / PERCENT));
}

static void print_coverage(double line_coverage, const struct program_facts *facts)
{
    double percent_lost = (1 - line_coverage) * PERCENT;
    if (percent_lost >= 1)
        print_note("%.1f%% of the sampled code has no %s, and is not in the profile", percent_lost,
                   facts->uses_probes ? "probes" : "debug info");
}

bool report_profile(struct conversion *conversion, const struct refine_options *options, const char *report_path)
{
    print_density(&conversion->quality.density, options);
    bool done = report(conversion, &conversion->quality, report_path);
    print_coverage(conversion->quality.coverage.described, program_facts(conversion->program));
    return done;
}

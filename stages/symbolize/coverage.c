// How much of the executed code the binary describes, and why not more.
#include "stages/symbolize/job.h"

enum { PERCENT = 100 };

// Past this share of the executed code, a compiler flag that hid it fails the run.
static const double MOST_HIDDEN = 0.1;
static const double LEAST_DESCRIBED = 0.5;

static bool is_described(const struct symbolize_job *job, uint64_t address)
{
    if (!job->probes)
        return source_position_at(job->program, address).frame != NULL;
    const struct function_range *range = function_range_at(job->program, address);
    if (!range)
        return false;
    size_t first = probe_position(job->probes, range->start);
    return first < job->probes->probe_count && job->probes->by_address[first]->address < range->end;
}

bool measure_coverage(const struct symbolize_job *job, struct coverage *coverage, struct error *error)
{
    double executed = 0;
    double described = 0;
    double hidden = 0;
    double most_hidden = 0;
    uint64_t example = 0;
    for (size_t i = 0; i < job->totals[PAIR_RANGE].count; i++) {
        struct counted_pair range = job->totals[PAIR_RANGE].items[i];
        double bytes = (double)range.count * (double)(range.pair.to - range.pair.from + 1);
        executed += bytes;
        if (!range.count || is_described(job, range.pair.from)) {
            described += bytes;
        } else if (program_missing_debug_setting(job->program, range.pair.from)) {
            hidden += bytes;
            example = bytes > most_hidden ? range.pair.from : example;
            most_hidden = MAX(most_hidden, bytes);
        }
    }
    *coverage = (struct coverage){.executed_bytes = executed, .described = executed > 0 ? described / executed : 1};
    const char *path = program_facts(job->program)->path;
    if (hidden > executed * MOST_HIDDEN)
        return fail(error, "%s: %.0f%% of the sampled code has no usable debug info: %s", path,
                    hidden / executed * PERCENT, program_missing_debug_setting(job->program, example));
    if (coverage->described == 0)
        return fail(error, "%s: none of the sampled code has %s", path,
                    job->probes ? "pseudo probes; compile it with -fpseudo-probe-for-profiling"
                                : "debug info; compile it with -g");
    // A static library may well be the hottest code, but then the program's own has debug info.
    if (coverage->described < LEAST_DESCRIBED && !job->probes && program_main_is_undescribed(job->program))
        return fail(error, "%s: main and %.0f%% of the sampled code have no debug info; compile with -g", path,
                    (1 - coverage->described) * PERCENT);
    return true;
}

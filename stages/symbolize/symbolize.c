#include "stages/symbolize/job.h"

bool symbolize(struct program *program, const struct chosen_counts *chosen, const struct symbolize_options *options,
               int threads, struct profile *profile, struct sampled_code *code, struct error *error)
{
    struct symbolize_job job;
    job_start(&job, program, chosen, options, threads);
    bool done = find_sampled_code(&job, code, error) && measure_coverage(&job, &code->coverage, error);
    profile->traits.has_contexts = chosen->use.has_contexts;
    profile->traits.has_probes = job.probes != NULL;
    profile->traits.has_flow_sensitive_discriminators = job.is_flow_sensitive;
    if (done && chosen->use.has_contexts)
        done = job.probes ? make_probe_contexts(&job, profile, &code->outline, error)
                          : make_line_contexts(&job, profile, &code->coverage, error);
    else if (done)
        make_flat_profile(&job, profile);
    job_free(&job);
    return done && program_check(program, error);
}

// What the parts of the symbolize stage share.
#pragma once

#include "formats/binary/discriminator.h"
#include "stages/program/code.h"
#include "stages/symbolize/spans.h"
#include "stages/symbolize/symbolize.h"

struct symbolize_job {
    struct program *program;
    const struct chosen_counts *chosen;
    const struct symbolize_options *options;
    int threads;
    bool uses_probes, is_flow_sensitive;
    size_t stack_limit; // No stack from here on is chosen.
    // The sums over all chosen stacks: first for each pair of the counts, maybe zero, then for the named contexts.
    pair_list totals[PAIR_KIND_COUNT];
    const struct probe_table *probes;
    uint64_t call_into_libc; // Where `_start` leaves the binary; zero if it does not.
};

void job_start(struct symbolize_job *job, struct program *program, const struct chosen_counts *chosen,
               const struct symbolize_options *options, int threads);
void job_free(struct symbolize_job *job);

static inline bool stack_has_samples(const struct symbolize_job *job, size_t stack)
{
    const struct counts *counts = job->chosen->counts;
    if (stack < ROOT_COUNT && !job->chosen->use.roots[stack])
        return false;
    return counts->ranges.first_tally[stack] < counts->ranges.first_tally[stack + 1] ||
           counts->branches.first_tally[stack] < counts->branches.first_tally[stack + 1];
}

// The function that a branch to `address` enters, or null.
static inline const struct name *callee_at(struct program *program, uint64_t address)
{
    const struct function_range *range = function_range_at(program, address);
    return range && range->start == address && range->is_entry ? range->function->callee_name : NULL;
}

// A call that the compiler adds late, as for a destructor while unwinding, has no probe. What was inlined there
// counts as a function of its own.
static inline bool has_probed_caller(const struct probe_frame *frame)
{
    return frame->caller && frame->call_index;
}

static inline struct location line_location(const struct symbolize_job *job, uint32_t line, uint32_t discriminator)
{
    return (struct location){line & PROFILE_MAX_LINE, base_discriminator(discriminator, job->is_flow_sensitive)};
}

// Finds the sampled functions, and decodes their probes or lines.
bool find_sampled_code(struct symbolize_job *job, struct sampled_code *code, struct error *error);
// Fails if a compiler flag left much of the executed code undescribed.
bool measure_coverage(const struct symbolize_job *job, struct coverage *coverage, struct error *error);

// Each fills the empty profile.
void make_flat_profile(const struct symbolize_job *job, struct profile *profile);
bool make_probe_contexts(const struct symbolize_job *job, struct profile *profile, struct outline **outline,
                         struct error *error);
bool make_line_contexts(const struct symbolize_job *job, struct profile *profile, struct coverage *coverage,
                        struct error *error);

// For make_flat_profile: each adds the spans, which are sorted and apart, and the job's branches.
void count_flat_probes(const struct symbolize_job *job, const pair_list *spans, struct profile *profile);
void count_flat_lines(const struct symbolize_job *job, const pair_list *spans, struct profile *profile);

// A line ran at least as often as it called. Only the record's own lines change.
void raise_lines_to_targets(struct record *record);
// Makes the total the sum of the lines and of the inlinees, whose totals are made so too.
void total_from_lines(struct record *record);

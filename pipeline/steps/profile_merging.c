// Inputs go in rounds: threads read one each, or several tiny ones, and then share the adding. A large input is a
// round of its own, and has all the threads to read it.
#include "pipeline/steps/profile_merging.h"

#include <limits.h>

#include "stages/refine/merging.h"

enum { LARGE_INPUT = 8 << 20 };
// With less to read than this, a thread would spend its round waiting for the others.
enum { LEAST_BYTES_PER_THREAD = 32 << 10, MOST_INPUTS_PER_THREAD = 64 };

struct merged_input {
    const struct input *input;
    struct profile_file file;
    struct addend addend;
    struct warnings warnings;
    bool was_read;
    struct error error;
};

struct merging {
    struct run *run;
    enum failure_mode mode;
    struct profile *total;
    size_t read_count;
};

static void read_input(struct merged_input *slot, int threads)
{
    struct profile_reading reading = {.threads = threads, .warnings = &slot->warnings};
    slot->was_read = (slot->file.name || profile_file_load(slot->input->path, &slot->file, &slot->error)) &&
                     profile_file_parse(&slot->file, &slot->addend.profile, &reading, &slot->error);
    profile_file_free(&slot->file);
}

// Lists the inputs that were read, in `addends`.
static bool admit(struct merging *merging, struct merged_input *slots, size_t count, struct addend **addends,
                  size_t *addend_count)
{
    struct run *run = merging->run;
    const struct profile *model = merging->total;
    for (struct merged_input *slot = slots; slot < slots + count; slot++) {
        for (size_t i = 0; i < slot->warnings.lines.count; i++)
            warnings_add(&run->warnings, "%s", slot->warnings.lines.items[i]);
        if (!slot->was_read && merging->mode == FAIL_IF_ANY)
            return fail(&run->error, "%s", slot->error.message);
        if (!slot->was_read) {
            warnings_add(&run->warnings, "%s; the file is left out", slot->error.message);
            continue;
        }
        if (!profiles_check_addable(model, &slot->addend.profile, &run->error))
            return fail_in(&run->error, "%s", slot->input->path);
        model = model->functions.count ? model : &slot->addend.profile;
        addends[(*addend_count)++] = &slot->addend;
    }
    return true;
}

static bool report_findings(struct run *run, const struct merged_input *slot)
{
    const struct record_sum *findings = &slot->addend.findings;
    if (findings->saturated)
        warnings_add(&run->warnings, "%s: " RECORD_SUM_SATURATED, slot->input->path);
    if (findings->checksums_differed)
        warnings_add(&run->warnings,
                     "%s: functions whose checksums differ from an earlier input's are left out; "
                     "the profiles are of different code",
                     slot->input->path);
    return !findings->unaddable || record_sum_fail_unaddable(findings, &run->error) ||
           fail_in(&run->error, "%s", slot->input->path);
}

static bool run_round(struct merging *merging, struct merged_input *slots, size_t count)
{
    struct run *run = merging->run;
    if (count == 1) {
        read_input(slots, run->threads);
    } else {
#pragma omp parallel for schedule(dynamic) num_threads(run->threads)
        for (size_t i = 0; i < count; i++)
            read_input(&slots[i], 1);
    }
    run_end_stage(run, "read");

    struct addend **addends = allocate(struct addend *, count);
    size_t addend_count = 0;
    bool added = admit(merging, slots, count, addends, &addend_count);
    if (added)
        profiles_add(merging->total, addends, addend_count, run->threads);
    merging->read_count += addend_count;
    for (size_t i = 0; i < count; i++) {
        added = added && report_findings(run, &slots[i]);
        profile_free(&slots[i].addend.profile);
        warnings_free(&slots[i].warnings);
    }
    free((void *)addends);
    run_end_stage(run, "add");
    return added;
}

static size_t round_length(const struct input *inputs, size_t count, size_t threads)
{
    size_t length = 0;
    for (uint64_t bytes = 0; length < MIN(count, threads * MOST_INPUTS_PER_THREAD); length++) {
        struct input_stamp stamp = input_stamp_of(inputs[length].path);
        bytes += stamp.size;
        if (!stamp.is_lasting || stamp.size >= LARGE_INPUT ||
            (length >= threads && bytes > threads * LEAST_BYTES_PER_THREAD))
            break;
    }
    return MAX(length, 1);
}

bool profiles_merge(struct run *run, const input_list *inputs, struct profile_file *first, enum failure_mode mode,
                    struct profile *total)
{
    size_t threads = (size_t)run->threads;
    struct merging merging = {run, mode, total, 0};
    struct merged_input *slots = allocate(struct merged_input, MIN(inputs->count, threads * MOST_INPUTS_PER_THREAD));
    bool merged = true;
    for (size_t done = 0, count = 0; merged && done < inputs->count; done += count) {
        const struct input *next = &inputs->items[done];
        count = round_length(next, inputs->count - done, threads);
        for (size_t i = 0; i < count; i++) {
            slots[i] = (struct merged_input){
                .input = &next[i], .file = *first, .addend = {.profile.names = total->names, .weight = next[i].weight}};
            *first = (struct profile_file){0};
        }
        merged = run_round(&merging, slots, count);
    }
    free(slots);
    return merged && (merging.read_count || mode == FAIL_NEVER || fail(&run->error, "no input could be read"));
}

// The records of a flat profile by pseudo probes.
#include "stages/symbolize/job.h"

static struct record *probe_record(struct profile *profile, struct record **records, const struct probe_frame *frame)
{
    struct record **record = &records[frame->id];
    if (!*record) {
        *record = has_probed_caller(frame)
                      ? record_inlinee(&profile->arena, probe_record(profile, records, frame->caller),
                                       (struct location){frame->call_index, 0}, frame->name)
                      : profile_function(profile, frame->name);
        (*record)->checksum = frame->checksum;
    }
    return *record;
}

void count_flat_probes(const struct symbolize_job *job, const pair_list *spans, struct profile *profile)
{
    const struct probe_table *table = job->probes;
    struct record **records = allocate_zeroed(struct record *, table->frame_count);
    for (size_t i = 0, span = 0; i < table->probe_count; i++) {
        const struct probe *probe = table->by_address[i];
        while (span < spans->count && spans->items[span].pair.to < probe->address)
            span++;
        if (span == spans->count || probe->address < spans->items[span].pair.from)
            continue;
        struct record *record = probe_record(profile, records, probe->frame);
        uint64_t count = spans->items[span].count;
        add_count(record_line(&profile->arena, record, (struct location){probe->index, probe->discriminator}), count);
        add_count(&record->total, count);
        if (probe->index == ENTRY_PROBE_INDEX)
            add_count(&record->head, count);
    }
    for (size_t i = 0; i < job->totals[PAIR_BRANCH].count; i++) {
        struct counted_pair branch = job->totals[PAIR_BRANCH].items[i];
        const struct name *callee = branch.count ? callee_at(job->program, branch.pair.to) : NULL;
        const struct probe *probe = callee ? call_probe_at(table, branch.pair.from) : NULL;
        if (probe)
            add_count(record_target(&profile->arena, probe_record(profile, records, probe->frame),
                                    (struct location){probe->index, 0}, callee),
                      branch.count);
    }
    free((void *)records);
}

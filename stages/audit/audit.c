#include "stages/audit/audit.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/sort.h"
#include "stages/program/code.h"
#include "stages/program/functions.h"
#include "stages/unwind/edges.h"

enum { PERCENT = 100 };

struct findings {
    MAP(struct address_pair, uint64_t) ranges;
    MAP(uint64_t, bool) false_returns;
    MAP(uint64_t, bool) sample_hashes; // The share of cut chains is one of distinct samples.
};

struct audit {
    struct program *program;
    int threads;
    bool ignore_chains;
    struct findings *by_thread;
};

enum flaw { FLAW_OFF_BOUNDARY, FLAW_NO_FUNCTION, FLAW_BARE_FUNCTION, FLAW_TWO_FUNCTIONS, FLAW_NO_PATH, FLAW_COUNT };

static const struct {
    const char *of_one, *of_all;
} flaw_words[FLAW_COUNT] = {
    {"Range is not on instruction boundary, likely due to profile and binary mismatch.",
     "of samples are from ranges that are not on instruction boundary."},
    {"Range does not belong to any functions, likely from PLT, .init or .fini section.",
     "of samples are from ranges that do not belong to any functions."},
    {NULL, "of samples are from ranges that belong to functions recovered from symbol table."},
    {"Fall through range should not cross function boundaries, likely due to profile and binary mismatch.",
     "of samples are from ranges that do cross function boundaries."},
    {"Range start is after or too far from range end.",
     "of samples are from ranges that have range start after or too far from range end acrossing the unconditinal "
     "jmp."},
};

struct audit *audit_create(struct program *program, int threads, bool ignore_chains)
{
    struct audit *audit = allocate_zeroed(struct audit, 1);
    *audit = (struct audit){program, threads, ignore_chains, allocate_zeroed(struct findings, (size_t)threads)};
    return audit;
}

static uint64_t as_code(struct program *program, uint64_t address)
{
    return code_at(program, address) ? address : ADDRESS_OUTSIDE;
}

// Returns a hash of the calls in the chain.
static uint64_t take_chain(struct program *program, struct findings *findings, const struct sample *sample)
{
    uint64_t hash = 0;
    bool inner_is_outside = !code_at(program, sample->chain[0]);
    bool skipped_outside = false;
    for (size_t i = 1; i < sample->chain_length; i++) {
        uint64_t call = call_before(program, sample->chain[i]);
        if (call == NO_CALL) {
            map_insert(&findings->false_returns, &sample->chain[i]);
            break;
        }
        skipped_outside |= call == ADDRESS_OUTSIDE && !inner_is_outside;
        inner_is_outside = call == ADDRESS_OUTSIDE;
        if (!inner_is_outside) {
            hash = mix_bits(mix_bits(hash + skipped_outside) + call);
            skipped_outside = false;
        }
    }
    return hash;
}

static bool has_reliable_chain(struct program *program, const struct sample *sample)
{
    enum frame_state state = frame_state_at(program, sample->chain[0]);
    return state == FRAME_SETTLED || (state == FRAME_BARE_PROLOGUE && !program_facts(program)->uses_probes);
}

static void take_sample(const struct audit *audit, struct findings *findings, const struct sample *sample)
{
    uint64_t hash = 0;
    if (sample->chain_length && !audit->ignore_chains) {
        hash = take_chain(audit->program, findings, sample);
        if (!has_reliable_chain(audit->program, sample))
            return;
    }
    uint64_t newer_source = 0;
    for (size_t i = 0; i < sample->branch_count; i++) {
        uint64_t from = as_code(audit->program, sample->branches[i].from);
        uint64_t to = as_code(audit->program, sample->branches[i].to);
        if (from == ADDRESS_OUTSIDE && to == ADDRESS_OUTSIDE)
            continue;
        struct address_pair range = {to, newer_source};
        if (newer_source)
            add_count(map_value(&findings->ranges, &range), sample->weight);
        newer_source = from;
        hash = mix_bits(mix_bits(hash + from) + to);
    }
    if (newer_source)
        map_insert(&findings->sample_hashes, &hash);
}

void audit_take(struct audit *audit, int thread, const struct sample_batch *batch)
{
    for (size_t i = 0; i < batch->sample_count; i++)
        take_sample(audit, &audit->by_thread[thread], &batch->samples[i]);
}

static void findings_free(struct findings *findings)
{
    map_free(&findings->ranges);
    map_free(&findings->false_returns);
    map_free(&findings->sample_hashes);
}

static void findings_add(struct findings *sum, const struct findings *part)
{
    for (size_t i = 0; i < part->ranges.count; i++)
        add_count(map_value(&sum->ranges, &part->ranges.entries[i].key), part->ranges.entries[i].value);
    for (size_t i = 0; i < part->false_returns.count; i++)
        map_insert(&sum->false_returns, &part->false_returns.entries[i].key);
    for (size_t i = 0; i < part->sample_hashes.count; i++)
        map_insert(&sum->sample_hashes, &part->sample_hashes.entries[i].key);
}

static void warn_of_share(struct warnings *warnings, uint64_t part, uint64_t whole, const char *words)
{
    if (part && whole)
        warnings_add(warnings, "%.2f%%(%" PRIu64 "/%" PRIu64 ") %s", (double)part * PERCENT / (double)whole, part,
                     whole, words);
}

static void warn_of_returns(const struct findings *findings, struct warnings *warnings)
{
    VECTOR(uint64_t) addresses = {0};
    for (size_t i = 0; i < findings->false_returns.count; i++)
        vector_push(&addresses, findings->false_returns.entries[i].key);
    sort_numbers(addresses.items, addresses.count);
    for (size_t i = 0; i < addresses.count; i++)
        warnings_add(warnings,
                     "Truncated stack sample due to invalid return address at 0x%" PRIx64
                     ", likely caused by frame pointer omission",
                     addresses.items[i]);
    vector_free(&addresses);
    warn_of_share(warnings, findings->false_returns.count, findings->sample_hashes.count,
                  "of truncated stack samples due to invalid return address, likely caused by frame pointer omission.");
}

static void judge_range(struct program *program, struct address_pair range, bool flaws[FLAW_COUNT])
{
    bool starts_in_code = range.from != ADDRESS_OUTSIDE;
    const struct instruction *last = code_at(program, range.to);
    if (!starts_in_code && !last)
        return;
    const struct function_range *home = starts_in_code ? function_range_at(program, range.from) : NULL;
    flaws[FLAW_OFF_BOUNDARY] = !starts_in_code || !last || last->kind == INSTRUCTION_PLAIN;
    flaws[FLAW_NO_FUNCTION] = !home;
    flaws[FLAW_BARE_FUNCTION] = home && home->function->is_bare;
    flaws[FLAW_TWO_FUNCTIONS] = home && range.to >= home->end;
    flaws[FLAW_NO_PATH] = home && last && !code_falls_through(program, range.from, range.to);
}

static void warn_of_ranges(struct program *program, const struct findings *findings, struct warnings *warnings)
{
    pair_list ranges = {0};
    for (size_t i = 0; i < findings->ranges.count; i++)
        vector_push(&ranges, (struct counted_pair){findings->ranges.entries[i].key, findings->ranges.entries[i].value});
    pair_list_settle(&ranges);
    uint64_t total = 0;
    uint64_t flawed[FLAW_COUNT] = {0};
    for (size_t i = 0; i < ranges.count; i++) {
        struct address_pair range = ranges.items[i].pair;
        uint64_t count = ranges.items[i].count;
        bool flaws[FLAW_COUNT] = {0};
        judge_range(program, range, flaws);
        add_count(&total, count);
        for (int flaw = 0; flaw < FLAW_COUNT; flaw++) {
            add_count(&flawed[flaw], flaws[flaw] ? count : 0);
            if (flaws[flaw] && flaw_words[flaw].of_one)
                warnings_add(warnings, "[%8" PRIx64 ",%8" PRIx64 "]: %s", range.from, range.to,
                             flaw_words[flaw].of_one);
        }
    }
    vector_free(&ranges);
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++)
        warn_of_share(warnings, flawed[flaw], total, flaw_words[flaw].of_all);
}

void audit_finish(struct audit *audit, struct warnings *warnings)
{
    struct findings all = {0};
    for (int thread = 0; thread < audit->threads; thread++) {
        findings_add(&all, &audit->by_thread[thread]);
        findings_free(&audit->by_thread[thread]);
    }
    warn_of_returns(&all, warnings);
    warn_of_ranges(audit->program, &all, warnings);
    findings_free(&all);
    free(audit->by_thread);
    free(audit);
}

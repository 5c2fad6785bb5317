#include "pipeline/steps/account.h"

#include <inttypes.h>

#include "pipeline/cli/json.h"

enum { PERCENT = 100 };

const struct counts_use use_of_everything = {.roots = {true, true, true, true}, .addresses = true};

// For a sample's fate, these say why it was dropped, if it was. Figures without a key are not shown.
static const struct {
    const char *key, *words;
} descriptions[FIGURE_COUNT] = {
    [FIGURE_CHAIN] = {"branch_records", "were counted for their branches, which --use-lbr=false leaves out"},
    [FIGURE_UNRELIABLE_CHAIN] = {"prologue_or_epilogue",
                                 "were taken in a prologue or an epilogue, where the call chain is unreliable"},
    [FIGURE_NO_CHAIN] = {"no_call_chain", "have no call chain"},
    [FIGURE_ADDRESS] = {"address_only", "were counted as plain addresses, which need --use-lbr=false"},
    [FIGURE_OTHER_PROCESS] = {"other_process", "are of another process than --pid"},
    [FIGURE_NO_BRANCHES] = {"no_branches", "have no branch records"},
    [FIGURE_OTHER_CODE] = {"other_code", "ran other code: libraries, the kernel or other programs"},
    [FIGURE_OTHER_BUILD] = {"other_build", "are of another file with the binary's name"},
    [FIGURE_DAMAGED] = {"damaged", "are damaged or cut short"},
    [FIGURE_LOST_BY_PERF] = {"lost_by_perf", "more samples were lost by perf while it recorded"},
    [FIGURE_CUT_CHAINS] = {"cut_call_chains", "call chains stop at a bad return address, as without frame pointers"},
    [FIGURE_BROKEN_RECORDS] = {"broken_branch_records",
                               "samples have an impossible range, so their older branches have no context"},
    [FIGURE_IMPORTED] = {"text_counts", "counts were taken from text"},
    [FIGURE_IMPORTED_OTHER_CODE] = {"text_counts_outside",
                                    "counts in text were left out: their addresses are no instructions of the binary"},
};

// What a profile makes of the samples.
struct outcome {
    uint64_t used;
    uint64_t shown[FIGURE_COUNT];
};

static enum figure reason_to_drop(enum figure fate, const struct counts_use *use)
{
    if (fate < FIGURE_ADDRESS && use->addresses)
        return FIGURE_CHAIN;
    return fate == FIGURE_CHAIN_IN_BARE_PROLOGUE ? FIGURE_UNRELIABLE_CHAIN : fate;
}

static struct outcome outcome_of(const struct sample_account *account, const struct counts_use *use)
{
    struct outcome outcome = {0};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        bool is_used = figure < FIGURE_ADDRESS ? use->roots[figure] : figure == FIGURE_ADDRESS && use->addresses;
        enum figure shown_as = reason_to_drop(figure, use);
        if (is_used)
            add_count(&outcome.used, account->figures[figure]);
        else if (descriptions[shown_as].key)
            add_count(&outcome.shown[shown_as], account->figures[figure]);
    }
    if (!use->has_contexts)
        outcome.shown[FIGURE_CUT_CHAINS] = outcome.shown[FIGURE_BROKEN_RECORDS] = 0;
    return outcome;
}

uint64_t samples_used(const struct sample_account *account, const struct counts_use *use)
{
    return outcome_of(account, use).used;
}

json_t *account_json(const struct sample_account *account, const struct counts_use *use)
{
    struct outcome outcome = outcome_of(account, use);
    json_t *dropped = json_object();
    json_t *samples = json_pack("{so so so}", "read", json_count(samples_read(account)), "used",
                                json_count(outcome.used), "dropped", dropped);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (outcome.shown[figure])
            json_object_set_new(figure < SAMPLE_FATE_COUNT ? dropped : samples, descriptions[figure].key,
                                json_count(outcome.shown[figure]));
    return samples;
}

void print_account(const struct sample_account *account, const struct counts_use *use)
{
    struct outcome outcome = outcome_of(account, use);
    uint64_t read = samples_read(account);
    if (read)
        print_note("%" PRIu64 " samples read, %" PRIu64 " used (%.1f%%)", read, outcome.used,
                   (double)outcome.used / (double)read * PERCENT);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (outcome.shown[figure])
            print_note("%s%" PRIu64 " %s", figure < SAMPLE_FATE_COUNT ? "  dropped: " : "", outcome.shown[figure],
                       descriptions[figure].words);
}

// Which roots have a range or a branch at or below them.
static void find_filled_roots(const struct counts *counts, bool filled[ROOT_COUNT])
{
    for (size_t root = 0; root < ROOT_COUNT; root++)
        filled[root] = counts->ranges.first_tally[root] < counts->ranges.first_tally[root + 1] ||
                       counts->branches.first_tally[root] < counts->branches.first_tally[root + 1];
    for (size_t i = ROOT_COUNT; i < counts->stacks.count; i++)
        if (counts->stacks.items[i].parent < ROOT_COUNT)
            filled[counts->stacks.items[i].parent] = true;
}

static bool fail_with_commonest_reason(const struct sample_account *account, const struct counts_use *use,
                                       struct error *error)
{
    struct outcome outcome = outcome_of(account, use);
    int commonest = FIGURE_IMPORTED_OTHER_CODE;
    for (int figure = 0; figure < SAMPLE_FATE_COUNT; figure++)
        if (outcome.shown[figure] > outcome.shown[commonest])
            commonest = figure;
    if (outcome.shown[commonest])
        return fail(error, "no usable samples: %" PRIu64 " %s", outcome.shown[commonest],
                    descriptions[commonest].words);
    if (account->figures[FIGURE_IMPORTED])
        return fail(error, use->addresses ? "the inputs hold no address counts, which --use-lbr=false asks for"
                                          : "the inputs hold only address counts, which need --use-lbr=false");
    return fail(error, "no usable samples: the inputs hold no branch into the binary");
}

bool choose_use(const struct counts *counts, bool has_named_contexts, const struct use_options *options,
                bool bare_symbols_are_functions, struct counts_use *use, struct error *error)
{
    bool filled[ROOT_COUNT];
    find_filled_roots(counts, filled);
    filled[ROOT_CHAIN] |= has_named_contexts;
    bool has_chains = filled[ROOT_CHAIN] || filled[ROOT_CHAIN_IN_BARE_PROLOGUE] || filled[ROOT_UNRELIABLE_CHAIN];
    if (!options->use_branches)
        *use = (struct counts_use){.addresses = true};
    else if (has_chains && !options->ignore_stack_samples)
        *use = (struct counts_use){
            .has_contexts = true,
            .roots = {[ROOT_CHAIN] = true, [ROOT_CHAIN_IN_BARE_PROLOGUE] = !bare_symbols_are_functions}};
    else
        *use = (struct counts_use){.roots = {true, true, true, true}};

    if (use->has_contexts && counts->account.figures[FIGURE_FROM_FLAT_INPUTS])
        return fail(error, "some inputs have call chains and others have none; leave one kind out, or ask for a flat "
                           "profile of all with --ignore-stack-samples");
    bool has_anything = use->addresses && counts->addresses.count;
    for (size_t root = 0; root < ROOT_COUNT; root++)
        has_anything |= use->roots[root] && filled[root];
    return has_anything || fail_with_commonest_reason(&counts->account, use, error);
}

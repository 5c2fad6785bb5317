#include "stages/refine/nesting.h"

#include "base/sort.h"
#include "formats/sample/record_sum.h"
#include "stages/refine/preinliner/code_sizes.h"

// A record on its way to the top level. The first to arrive under a name decides the attributes.
struct arrival {
    struct record *record;
    bool stays_inlined;
};

typedef LIST(struct arrival) arrival_list;

struct nester {
    struct record_sum sum;
    bool copies_to_base;
    arrival_list *arrivals;
};

static bool sibling_precedes(const struct callee *left, const struct callee *right)
{
    return sibling_order(left->location, left->name) < sibling_order(right->location, right->name);
}

DEFINE_SORT(sort_siblings, struct callee, sibling_precedes)

// An inlined call is no longer a call: its count leaves the caller's line and total.
static void remove_call(struct record *caller, const struct callee *callee)
{
    struct line_count *line = record_find_line(caller, callee->location);
    if (!line)
        return;
    struct named_count *target = record_find_target(caller, callee->location, callee->name);
    if (target) {
        uint64_t count = MIN(target->count, line->count);
        line->count -= count;
        caller->total -= MIN(count, caller->total);
        list_remove(&caller->targets, (size_t)(target - caller->targets.items));
    }
    if (line->count)
        return;
    list_remove(&caller->lines, (size_t)(line - caller->lines.items));
    named_count_list *targets = &caller->targets;
    uint64_t place = location_order(callee->location);
    PARTITION_POINT(other, targets->count, location_order(targets->items[other].location) < place);
    while (other < targets->count && location_order(targets->items[other].location) == place)
        list_remove(targets, other);
}

static void send_to_top(struct nester *nester, struct record *record, bool stays_inlined)
{
    size_t end = nester->arrivals->count;
    list_insert(nester->sum.arena, nester->arrivals, end, (struct arrival){record, stays_inlined});
}

static void nest_below(struct nester *nester, struct record *caller)
{
    callee_list callees = caller->contexts;
    if (!callees.count)
        return;
    caller->contexts = (callee_list){0};
    sort_siblings(callees.items, callees.count);
    uint32_t inlined = 0;
    for (size_t i = 0; i < callees.count; i++) {
        struct callee callee = callees.items[i];
        nest_below(nester, callee.record);
        if (callee.record->is_placeholder)
            continue;
        if (caller->is_placeholder || nester->copies_to_base)
            send_to_top(nester, callee.record, !caller->is_placeholder);
        if (caller->is_placeholder)
            continue;
        add_count(&caller->total, callee.record->total);
        remove_call(caller, &callee);
        callees.items[inlined++] = callee;
    }
    callees.count = inlined;
    callees_sort(callees.items, callees.count);
    if (caller->inlinees.count)
        record_add(&nester->sum, caller, &(struct record){.checksum = caller->checksum, .inlinees = callees});
    else
        caller->inlinees = callees;
}

static void arrive(struct profile *profile, struct arrival arrival)
{
    struct record_sum sum = {.arena = &profile->arena, .weight = 1};
    sum.absorb = !arrival.stays_inlined && !profile_find(profile, arrival.record->name);
    profile_add_record(&sum, profile, arrival.record);
    if (arrival.stays_inlined)
        arrival.record->attributes |= ATTRIBUTE_ALSO_IN_BASE;
}

void profile_nest(struct profile *profile, bool copy_to_base, int threads)
{
    if (!profile->traits.has_contexts)
        return;
    size_t count = profile->functions.count;
    struct callee *roots = allocate(struct callee, count);
    for (size_t i = 0; i < count; i++)
        roots[i] = (struct callee){{0}, profile->functions.entries[i].key, profile->functions.entries[i].value};
    sort_siblings(roots, count);
    arrival_list *arrivals = allocate_zeroed(arrival_list, count);
#pragma omp parallel num_threads(threads)
    {
        struct arena arena = {0};
        struct nester nester = {.sum = {.arena = &arena, .weight = 1}, .copies_to_base = copy_to_base};
#pragma omp for schedule(dynamic, 16) nowait
        for (size_t i = 0; i < count; i++) {
            nester.arrivals = &arrivals[i];
            nest_below(&nester, roots[i].record);
            if (!roots[i].record->is_placeholder)
                send_to_top(&nester, roots[i].record, false);
        }
#pragma omp critical(nesting)
        arena_adopt(&profile->arena, &arena);
    }
    map_clear(&profile->functions);
    profile->traits.has_contexts = false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < arrivals[i].count; j++)
            arrive(profile, arrivals[i].items[j]);
    free(arrivals);
    free(roots);
}

// Each function of the sum has one thread at a time, which adds that function of every addend in order. Contexts
// mostly hang from a single root, so there the first levels are added beforehand, and threads own subtrees.
#include "stages/refine/merging.h"

enum { WANTED_TARGETS_PER_THREAD = 128, MOST_LEVELS = 32, WIDEST_FORK = 1024 };

#define NO_TERM UINT32_MAX

// A record to be added. Those of one target are chained by `next`, in the order of the addends.
struct term {
    const struct record *source;
    uint32_t addend, next;
};

struct term_chain {
    uint32_t first, last;
};

struct sum_plan {
    MAP(struct record *, struct term_chain) targets;
    VECTOR(struct term) terms;
};

bool profiles_check_addable(const struct profile *earlier, const struct profile *later, struct error *error)
{
    if (!earlier->functions.count || !later->functions.count)
        return true;
    if (earlier->traits.has_probes != later->traits.has_probes)
        return fail(error, "a %s-based profile cannot be added to a %s-based one",
                    later->traits.has_probes ? "probe" : "line", earlier->traits.has_probes ? "probe" : "line");
    return earlier->traits.has_contexts == later->traits.has_contexts ||
           fail(error, "a profile %s contexts cannot be added to one %s; nest the context-sensitive one first",
                later->traits.has_contexts ? "with" : "without", earlier->traits.has_contexts ? "with" : "without");
}

struct hashing {
    struct name_pool *pool;
    MAP(const struct name *, const struct name *) hashes;
    struct record_sum sum;
};

static void hash_name(struct hashing *hashing, const struct name **name)
{
    const struct name **hash = map_value(&hashing->hashes, name);
    if (!*hash)
        *hash = name_intern_hash(hashing->pool, (*name)->guid);
    *name = *hash;
}

static void hash_record(struct hashing *hashing, struct record *record)
{
    hash_name(hashing, &record->name);
    for (size_t i = 0; i < record->targets.count; i++)
        hash_name(hashing, &record->targets.items[i].name);
    for (size_t i = 0; record->extras && i < record->extras->vtables.count; i++)
        hash_name(hashing, &record->extras->vtables.items[i].name);
    callee_list *lists[] = {&record->inlinees, &record->contexts};
    for (size_t which = 0; which < COUNT_OF(lists); which++) {
        for (size_t i = 0; i < lists[which]->count; i++) {
            hash_name(hashing, &lists[which]->items[i].name);
            hash_record(hashing, lists[which]->items[i].record);
        }
    }
    record_normalize(&hashing->sum, record);
    callees_sort(record->contexts.items, record->contexts.count);
}

void profile_hash_names(struct profile *profile)
{
    if (profile->traits.has_hashed_names)
        return;
    struct hashing hashing = {.pool = profile->names, .sum = {.arena = &profile->arena, .weight = 1, .absorb = true}};
    struct profile named = {.functions = profile->functions};
    memset(&profile->functions, 0, sizeof profile->functions);
    for (size_t i = 0; i < named.functions.count; i++) {
        hash_record(&hashing, named.functions.entries[i].value);
        profile_add_record(&hashing.sum, profile, named.functions.entries[i].value);
    }
    profile->traits.has_hashed_names = true;
    profile_free(&named);
    map_free(&hashing.hashes);
}

static void add_traits(struct profile *total, struct addend *const *addends, size_t count)
{
    bool has_records = total->functions.count;
    for (size_t i = 0; i < count; i++) {
        const struct profile *profile = &addends[i]->profile;
        // Only records can decide the kind.
        struct profile_traits kind = has_records ? total->traits : profile->traits;
        profile_traits_add(&total->traits, &profile->traits);
        total->traits.has_contexts = kind.has_contexts;
        total->traits.has_probes = kind.has_probes;
        has_records |= profile->functions.count > 0;
    }
}

static void hash_all_if_any_is(struct profile *total, struct addend *const *addends, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addends[i]->profile.traits.has_hashed_names)
            profile_hash_names(total);
    for (size_t i = 0; total->traits.has_hashed_names && i < count; i++)
        profile_hash_names(&addends[i]->profile);
}

// Repeats are dropped only when the list is full, so that many short lists do not each cost a pass over a long one.
static void add_symbols(struct profile *total, const name_vector *symbols)
{
    if (symbols->count > total->symbols.capacity - total->symbols.count) {
        profile_drop_repeated_symbols(total);
        vector_reserve(&total->symbols, total->symbols.count + symbols->count);
    }
    vector_append(&total->symbols, symbols->items, symbols->count);
}

static void plan_term(struct sum_plan *plan, struct record *target, const struct record *source, uint32_t addend)
{
    uint32_t index = (uint32_t)plan->terms.count;
    size_t known = plan->targets.count;
    struct term_chain *chain = map_value(&plan->targets, &target);
    if (plan->targets.count > known)
        chain->first = index;
    else
        plan->terms.items[chain->last].next = index;
    chain->last = index;
    vector_push(&plan->terms, (struct term){source, addend, NO_TERM});
}

static void sum_plan_free(struct sum_plan *plan)
{
    map_free(&plan->targets);
    vector_free(&plan->terms);
}

static bool is_worth_descending(const struct sum_plan *plan, int threads)
{
    if (threads == 1 || plan->targets.count >= (size_t)threads * WANTED_TARGETS_PER_THREAD)
        return false;
    uint32_t widest = 0;
    for (size_t i = 0; i < plan->terms.count; i++)
        widest = MAX(widest, plan->terms.items[i].source->contexts.count);
    return widest && widest <= WIDEST_FORK;
}

// Adds the planned records but for their longer contexts, and plans those in their place.
static void descend(struct sum_plan *plan, struct arena *arena, struct addend *const *addends)
{
    struct sum_plan deeper = {0};
    for (size_t i = 0; i < plan->targets.count; i++) {
        struct record *target = plan->targets.entries[i].key;
        for (uint32_t at = plan->targets.entries[i].value.first; at != NO_TERM; at = plan->terms.items[at].next) {
            struct term term = plan->terms.items[at];
            struct record_sum sum = {.arena = arena, .weight = addends[term.addend]->weight};
            record_add_own(&sum, target, term.source);
            record_sum_add_findings(&addends[term.addend]->findings, &sum);
            for (size_t j = 0; j < term.source->contexts.count; j++) {
                const struct callee *callee = &term.source->contexts.items[j];
                plan_term(&deeper, record_context(arena, target, callee->location, callee->name), callee->record,
                          term.addend);
            }
        }
    }
    sum_plan_free(plan);
    *plan = deeper;
}

static void carry_out(const struct sum_plan *plan, struct profile *total, struct addend *const *addends, int threads)
{
#pragma omp parallel num_threads(threads)
    {
        struct arena arena = {0};
#pragma omp for schedule(dynamic, 4) nowait
        for (size_t i = 0; i < plan->targets.count; i++) {
            for (uint32_t at = plan->targets.entries[i].value.first; at != NO_TERM; at = plan->terms.items[at].next) {
                struct term term = plan->terms.items[at];
                struct record_sum sum = {.arena = &arena, .weight = addends[term.addend]->weight};
                record_add(&sum, plan->targets.entries[i].key, term.source);
                if (sum.saturated || sum.checksums_differed || sum.unaddable) {
#pragma omp critical(merging)
                    record_sum_add_findings(&addends[term.addend]->findings, &sum);
                }
            }
        }
#pragma omp critical(merging)
        arena_adopt(&total->arena, &arena);
    }
}

static void plan_functions(struct sum_plan *plan, struct profile *total, const struct profile *profile, uint32_t addend)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct name *name = profile->functions.entries[i].key;
        struct record **target = map_value(&total->functions, &name);
        if (!*target)
            *target = placeholder_create(&total->arena, name);
        plan_term(plan, *target, profile->functions.entries[i].value, addend);
    }
}

static void move_functions(struct profile *empty, struct profile *source)
{
    map_free(&empty->functions);
    empty->functions = source->functions;
    memset(&source->functions, 0, sizeof source->functions);
    arena_adopt(&empty->arena, &source->arena);
}

void profiles_add(struct profile *total, struct addend *const *addends, size_t count, int threads)
{
    hash_all_if_any_is(total, addends, count);
    add_traits(total, addends, count);
    struct sum_plan plan = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct profile *profile = &addends[i]->profile;
        add_symbols(total, &profile->symbols);
        if (!total->functions.count && addends[i]->weight == 1)
            move_functions(total, profile);
        else
            plan_functions(&plan, total, profile, i);
    }
    for (size_t level = 0; level < MOST_LEVELS && is_worth_descending(&plan, threads); level++)
        descend(&plan, &total->arena, addends);
    if (plan.terms.count)
        carry_out(&plan, total, addends, threads);
    sum_plan_free(&plan);
}

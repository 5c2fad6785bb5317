#include "pipeline/batch/review.h"

#include "stages/program/identity.h"

enum { MOST_REMARKS = 20 };

struct missing_key {
    const struct name *path, *build_id;
};

typedef MAP(struct missing_key, uint64_t) missing_map;

struct counts_use batch_use(const struct batch *batch)
{
    if (batch->request->counting.use.use_branches)
        return (struct counts_use){.has_contexts = true, .roots = {[ROOT_CHAIN] = true}};
    return (struct counts_use){.addresses = true};
}

// Adds all figures of the part but its used samples. Those may be in other parts too.
static void add_unused(struct sample_account *sum, struct sample_account part, const struct counts_use *use)
{
    for (size_t root = 0; root < ROOT_COUNT; root++)
        if (use->roots[root])
            part.figures[root] = 0;
    if (use->addresses)
        part.figures[FIGURE_ADDRESS] = 0;
    if (!use->has_contexts)
        part.figures[FIGURE_CUT_CHAINS] = part.figures[FIGURE_BROKEN_RECORDS] = 0;
    sample_account_add(sum, &part, 1);
}

struct sample_account trace_account(const struct batch *batch, size_t input, const struct trace_record *record)
{
    struct sample_account account = {0};
    uint64_t left = record->routed;
    for (size_t i = 0; i < record->parts.count; i++) {
        const struct trace_part *part = &record->parts.items[i];
        add_unused(&account, part->account, &batch->outcomes[catalog_index_of(&batch->catalog, part->binary_key)].use);
        if (!record->is_trace)
            add_count(&left, samples_read(&part->account));
    }
    // The parts may have dropped the same samples, so no more are dropped than there were. The rest were used.
    for (size_t fate = 0; fate < SAMPLE_FATE_COUNT; fate++) {
        account.figures[fate] = MIN(account.figures[fate], left);
        left -= account.figures[fate];
    }
    account.figures[batch_use(batch).addresses ? FIGURE_ADDRESS : FIGURE_CHAIN] += left;
    sample_account_add(&account, &record->unrouted, 1);
    struct sample_account weighted = {0};
    sample_account_add(&weighted, &account, batch->inputs.items[input].weight);
    return weighted;
}

bool load_record(const struct batch *batch, size_t input, struct buffer *stored, struct trace_record *record,
                 struct error *error)
{
    if (!ledger_get(&batch->ledger, input, stored, error))
        return false;
    struct cursor cursor = cursor_over(buffer_bytes(stored));
    *record = trace_record_load(&cursor);
    return true;
}

static void add_missing(missing_map *missing, struct name_pool *names, const struct trace_record *record,
                        uint64_t weight)
{
    for (size_t i = 0; i < record->files.count; i++) {
        const struct recorded_file *file = &record->files.items[i];
        if (file->has_binary || !file->samples)
            continue;
        char *build_id = build_id_text(file->build_id);
        struct missing_key key = {name_intern(names, file->path, strlen(file->path)),
                                  name_intern(names, build_id, strlen(build_id))};
        add_count(map_value(missing, &key), saturating_multiply(file->samples, weight));
        free(build_id);
    }
}

static void add_remark(struct review *review, const char *remark)
{
    if (review->remark_count++ < MOST_REMARKS)
        warnings_add(&review->remarks, "%s", remark);
}

static void add_record(const struct batch *batch, size_t input, const struct trace_record *record,
                       struct review *review)
{
    struct sample_account account = trace_account(batch, input, record);
    sample_account_add(&review->account, &account, 1);
    review->traces[record->status]++;
    add_count(&review->amounts[record->status].bytes, record->size);
    add_count(&review->amounts[record->status].samples, samples_read(&account) / batch->inputs.items[input].weight);
    for (size_t i = 0; i < record->warnings.count; i++)
        add_remark(review, record->warnings.items[i]);
    if (record->status == TRACE_SKIPPED)
        warnings_add(&review->skipped, "%s", record->cause);
    else if (record->cause)
        add_remark(review, record->cause);
}

static int compare_missing(const void *left_item, const void *right_item)
{
    const struct missing_binary *left = left_item;
    const struct missing_binary *right = right_item;
    int order = compare_numbers(right->samples, left->samples);
    order = order ? order : strcmp(left->path, right->path);
    return order ? order : strcmp(left->build_id, right->build_id);
}

bool review_inputs(const struct batch *batch, struct review *review, struct error *error)
{
    *review = (struct review){0};
    missing_map missing = {0};
    struct buffer stored = {0};
    struct trace_record record;
    size_t input = 0;
    for (; input < batch->inputs.count && load_record(batch, input, &stored, &record, error); input++) {
        add_record(batch, input, &record, review);
        add_missing(&missing, batch->run->names, &record, batch->inputs.items[input].weight);
        trace_record_free(&record);
    }
    for (size_t i = 0; i < missing.count; i++) {
        struct missing_key key = missing.entries[i].key;
        vector_push(&review->missing,
                    (struct missing_binary){key.path->text, key.build_id->text, missing.entries[i].value});
    }
    if (review->missing.count)
        qsort(review->missing.items, review->missing.count, sizeof(struct missing_binary), compare_missing);
    map_free(&missing);
    buffer_free(&stored);
    return input == batch->inputs.count;
}

void review_free(struct review *review)
{
    vector_free(&review->missing);
    warnings_free(&review->skipped);
    warnings_free(&review->remarks);
}

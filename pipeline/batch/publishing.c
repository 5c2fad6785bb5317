#include "pipeline/batch/publishing.h"

#include "pipeline/batch/generating.h"
#include "pipeline/batch/report.h"
#include "pipeline/batch/state.h"
#include "pipeline/report/page.h"

static size_t count_with_status(const struct batch *batch, enum binary_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->catalog.binaries.count; i++)
        count += batch->outcomes[i].status == status;
    return count;
}

// Whoever keeps counts deletes the traces next, and so must not take this for a night that only had a bad trace.
static bool check_kept_counts(const struct batch *batch)
{
    const char *folder = batch->request->counts_folder;
    for (size_t i = 0; folder && i < batch->catalog.binaries.count; i++)
        if (batch->outcomes[i].status != BINARY_UNSEEN && !batch->outcomes[i].has_kept_counts)
            return fail(&batch->run->error, "%s: the counts of %s could not be kept", folder,
                        batch->catalog.binaries.items[i].label);
    return true;
}

static enum exit_status status_after(const struct batch *batch, const struct review *review)
{
    size_t rejected = count_with_status(batch, BINARY_REJECTED);
    size_t failed = count_with_status(batch, BINARY_FAILED);
    size_t skipped = review->traces[TRACE_SKIPPED];
    if (rejected || count_with_status(batch, BINARY_PUBLISHED))
        return rejected || failed || skipped ? STATUS_INCOMPLETE : STATUS_DONE;
    const char *cause = "the inputs hold no usable sample of any of the binaries";
    if (failed)
        cause = "each binary with samples failed";
    else if (skipped == batch->inputs.count)
        cause = "no input could be read";
    error_set(&batch->run->error, "no profile was made: %s", cause);
    return STATUS_FAILED;
}

// The report goes last, so that whoever finds it finds its profiles too.
static bool publish(const struct batch *batch, const struct review *review, enum exit_status status)
{
    const struct output_folder *folder = &batch->output_folder;
    struct error *error = &batch->run->error;
    const char *copy_path = batch->request->counting.report_path;
    char *path = text_format("%s/%s", batch->staging, REPORT_NAME);
    char *page_path = text_format("%s/%s", batch->staging, PAGE_NAME);
    bool done = report_write(batch, review, status, path, error) && batch_page_write(page_path, path, error) &&
                (!copy_path || report_write(batch, review, status, copy_path, error));
    free(page_path);
    free(path);
    for (size_t i = 0; done && i < batch->catalog.binaries.count; i++) {
        char *name = profile_name(&batch->catalog.binaries.items[i]);
        done = batch->outcomes[i].status != BINARY_PUBLISHED || output_folder_publish(folder, name, error);
        free(name);
    }
    return done && output_folder_publish(folder, PAGE_NAME, error) && output_folder_publish(folder, REPORT_NAME, error);
}

enum exit_status publish_all(const struct batch *batch)
{
    struct review review;
    enum exit_status status = STATUS_FAILED;
    if (review_inputs(batch, &review, &batch->run->error)) {
        status = check_kept_counts(batch) ? status_after(batch, &review) : STATUS_FAILED;
        if (status != STATUS_FAILED && !publish(batch, &review, status))
            status = STATUS_FAILED;
        print_problems(batch, &review);
    }
    if (status != STATUS_FAILED) {
        print_results(batch, &review);
        if (batch->request->state_folder)
            state_prune(batch->request->state_folder, &batch->inputs, batch->run->threads);
    }
    review_free(&review);
    return status;
}

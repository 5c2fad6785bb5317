#include "pipeline/batch/context.h"

#include "pipeline/batch/state.h"

bool batch_prepare(struct batch *batch)
{
    struct job *unread = vector_extend(&batch->unread, batch->inputs.count);
#pragma omp parallel for num_threads(batch->run->threads)
    for (size_t i = 0; i < batch->inputs.count; i++)
        unread[i] = (struct job){i, input_stamp_of(batch->inputs.items[i].path).size};
    size_t binary_count = batch->catalog.binaries.count;
    batch->totals = allocate_zeroed(struct total, binary_count);
    batch->counts_files = allocate_zeroed(input_list, binary_count);
    batch->outcomes = allocate_zeroed(struct binary_outcome, binary_count);
    return ledger_open(&batch->ledger, batch->inputs.count, &batch->run->error);
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->outcomes && i < batch->catalog.binaries.count; i++) {
        total_free(&batch->totals[i]);
        inputs_free(&batch->counts_files[i]);
        json_decref(batch->outcomes[i].report);
    }
    free(batch->totals);
    free(batch->counts_files);
    free(batch->outcomes);
    ledger_close(&batch->ledger);
    state_close(batch->state);
    vector_free(&batch->unread);
    inputs_free(&batch->inputs);
    catalog_free(&batch->catalog);
    output_folder_close(&batch->output_folder);
}

#include "stages/split/trace_summary.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"

enum { MOST_FILES_NAMED = 8 };

void trace_summary_free(struct trace_summary *summary)
{
    vector_free(&summary->events);
    vector_free(&summary->files);
    vector_free(&summary->processes);
    vector_free(&summary->mappings);
    warnings_free(&summary->warnings);
    arena_free(&summary->texts);
}

static bool is_hotter(const struct mapped_file *left, const struct mapped_file *right)
{
    return left->samples != right->samples ? left->samples > right->samples : strcmp(left->path, right->path) < 0;
}

DEFINE_SORT(sort_files, struct mapped_file, is_hotter)

void trace_summary_sort_files(struct trace_summary *summary)
{
    sort_files(summary->files.items, summary->files.count);
}

static void explain_by_files(const struct trace_summary *summary, struct error *error)
{
    for (size_t i = 0; i < summary->files.count; i++) {
        const struct mapped_file *file = &summary->files.items[i];
        if (!match_takes_samples(file->match))
            continue;
        if (summary->dropped[SPLIT_DROP_MISFIT])
            error_set(error, "the samples in %s have branches that the binary does not have; it is another build",
                      file->path);
        else
            error_set(error, "%s is mapped, but none of the %" PRIu64 " samples is in it", file->path,
                      summary->samples);
        return;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < MIN(summary->files.count, MOST_FILES_NAMED); i++)
        buffer_format(&names, "%s%s", i ? ", " : "", summary->files.items[i].path);
    if (summary->files.count > MOST_FILES_NAMED)
        buffer_format(&names, " and %zu more", summary->files.count - MOST_FILES_NAMED);
    error_set(error,
              "the binary is not among the mapped files: %s; if it is one of them, name it with "
              "`generate --mapped-as`",
              buffer_text(&names));
    buffer_free(&names);
}

void trace_summary_explain_nothing(const struct trace_summary *summary, struct error *error)
{
    const uint64_t *dropped = summary->dropped;
    if (!summary->samples)
        error_set(error, "the trace has no samples");
    else if (dropped[SPLIT_DROP_OTHER_PROCESS] == summary->samples)
        error_set(error, "no sample is of the process that --pid names; `profmill inspect` lists the processes");
    else if (dropped[SPLIT_DROP_DAMAGED] == summary->samples)
        error_set(error, "all its samples are damaged");
    else if (dropped[SPLIT_DROP_NO_BRANCHES] && !summary->branches)
        error_set(error,
                  "no sample has branch records; record with `perf record -b`%s, or give --use-lbr=false to "
                  "make a profile from the sampled addresses",
                  summary->is_text ? " and print the brstack column" : "");
    else if (!summary->files.count)
        error_set(error, "no mmap events, so where the binary was loaded is unknown%s",
                  summary->is_text ? "; print the text with `perf script --show-mmap-events`" : "");
    else
        explain_by_files(summary, error);
    error_locate(error, "%s", summary->name);
}

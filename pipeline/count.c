// profmill count: stops at the counts, which add up and can become a profile later.
#include "formats/counts/counts_file.h"
#include "pipeline/commands.h"
#include "pipeline/steps/reporting.h"

struct count_request {
    struct binary_options binary;
    struct counting_options counting;
};

// Debug info tells which call chains were taken in a prologue, and counts keep that judgement for good.
static bool write_counts(const struct conversion *conversion, const struct counting_options *options)
{
    const struct program_facts *facts = program_facts(conversion->program);
    struct error *error = &conversion->run->error;
    if (conversion->has_chains && options->use.use_branches && !facts->has_debug_info && !facts->uses_probes)
        return fail(error,
                    "%s: has no debug info, which call chains need; name the file that has it with --debug-binary "
                    "or --debug-dir",
                    facts->path);
    return counts_file_write(options->output_path, &conversion->counts, facts->identity, error);
}

static bool traces_to_counts(struct conversion *conversion, struct count_request *request)
{
    struct run *run = conversion->run;
    return timed(run, "open", open_program(conversion, &request->binary)) &&
           timed(run, "unwind", split_and_unwind(conversion, &request->counting)) &&
           timed(run, "combine", combine_counts(conversion, &request->counting)) &&
           timed(run, "write", write_counts(conversion, &request->counting)) &&
           report_counts(conversion, request->counting.report_path);
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct count_request *request = settings;
    if (!request->binary.program.path || !request->counting.output_path)
        return usage_error(run, "--binary and -o are required");
    if (!inputs_are_given(&request->counting.inputs))
        return usage_error(run, "no input: name a trace, a folder of traces or a counts file");
    struct conversion conversion = {.run = run, .use = use_of_everything};
    bool done = check_outputs(&request->counting, &request->binary.program, &run->error) &&
                traces_to_counts(&conversion, request);
    conversion_free(&conversion);
    return status_of(done);
}

static void declare(struct option_set *options, void *settings)
{
    struct count_request *request = settings;
    option_text(options, "output|o", "FILE", &request->counting.output_path, "the counts file to write");
    declare_binary_options(options, &request->binary);
    declare_counting_options(options, &request->counting);
    declare_one_binary_options(options, &request->counting);
    request->binary.program.code_suffices = true;
    request->counting.output_is_counts = true;
}

const struct command count_command = {
    .name = "count",
    .summary = "Count the branches of traces, to make a profile from later",
    .usage = "  profmill count --binary ./server -o monday.counts traces/\n\n"
             "Usage: profmill count --binary FILE -o FILE [OPTION...] INPUT...",
    .request_size = sizeof(struct count_request),
    .declare = declare,
    .execute = execute,
};

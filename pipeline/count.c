// profmill count: stops at the counts, which add up and can become a profile later.
#include "base/output_file.h"
#include "formats/counts/counts_file.h"
#include "pipeline/commands.h"
#include "pipeline/steps/binary_options.h"
#include "pipeline/steps/counting.h"

struct count_request {
    struct binary_options binary;
    struct counting_options counting;
    const char *output_path;
};

static void declare(struct option_set *options, void *settings)
{
    struct count_request *request = settings;
    option_text(options, "output|o", "FILE", &request->output_path, "the counts file to write");
    declare_binary_options(options, &request->binary);
    declare_counting_options(options, &request->counting);
    declare_one_binary_options(options, &request->counting);
}

static bool count_and_write(struct run *run, const struct count_request *request, struct program *program)
{
    struct counted counted;
    if (!output_file_check(request->output_path, &run->error) ||
        !count_inputs(run, &request->counting, program, &counted))
        return false;
    bool done = counts_file_write(request->output_path, &counted.counts, program_facts(program)->identity, &run->error);
    run_end_stage(run, "write");
    done = done && report_counting(run, &request->counting, &counted, &use_of_everything, NULL);
    counted_free(&counted);
    return done;
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct count_request *request = settings;
    if (!request->binary.program.path || !request->output_path)
        return usage_error(run, "--binary and -o are required");
    if (!inputs_are_given(&request->counting.inputs))
        return usage_error(run, "no input: name a trace, a folder of traces or a counts file");
    request->binary.program.code_suffices = request->counting.output_is_counts = true;
    request->counting.output_path = request->output_path;
    struct program *program = open_binary(run, &request->binary);
    if (!program)
        return STATUS_FAILED;
    bool done = count_and_write(run, request, program);
    program_close(program);
    return status_of(done);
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

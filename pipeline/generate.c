// profmill generate: the whole pipeline for one binary. docs/architecture.md describes the stages.
#include "pipeline/commands.h"
#include "pipeline/steps/profile_input.h"
#include "pipeline/steps/reporting.h"

struct generate_request {
    struct binary_options binary;
    struct counting_options counting;
    struct making_options making;
    struct output_options output;
    const char *profile_path;
    bool skip_symbolization;
};

static bool traces_to_profile(struct conversion *conversion, struct generate_request *request)
{
    struct run *run = conversion->run;
    return timed(run, "open", open_program(conversion, &request->binary)) &&
           timed(run, "unwind", split_and_unwind(conversion, &request->counting)) &&
           timed(run, "combine", combine_counts(conversion, &request->counting)) &&
           choose_counts(conversion, &request->making) &&
           timed(run, "symbolize", symbolize_counts(conversion, &request->making)) &&
           timed(run, "refine", refine(conversion, &request->making)) &&
           timed(run, "encode", encode(conversion, &request->output, request->counting.output_path)) &&
           report_profile(conversion, &request->making.refine, request->counting.report_path);
}

static bool traces_to_unsymbolized_text(struct conversion *conversion, struct generate_request *request)
{
    struct run *run = conversion->run;
    return timed(run, "open", open_program(conversion, &request->binary)) &&
           timed(run, "unwind", split_and_unwind(conversion, &request->counting)) &&
           timed(run, "combine", combine_counts(conversion, &request->counting)) &&
           choose_counts(conversion, &request->making) &&
           timed(run, "encode", encode_unsymbolized(conversion, &request->counting, &request->making)) &&
           report_counts(conversion, request->counting.report_path);
}

static bool profile_to_profile(struct conversion *conversion, struct generate_request *request)
{
    struct run *run = conversion->run;
    return timed(run, "open", open_program(conversion, &request->binary)) &&
           timed(run, "read", read_existing_profile(conversion, request->profile_path)) &&
           timed(run, "refine", refine(conversion, &request->making)) &&
           timed(run, "encode", encode(conversion, &request->output, request->counting.output_path)) &&
           report_profile(conversion, &request->making.refine, request->counting.report_path);
}

static bool convert(struct conversion *conversion, struct generate_request *request)
{
    if (request->profile_path)
        return profile_to_profile(conversion, request);
    if (request->skip_symbolization)
        return traces_to_unsymbolized_text(conversion, request);
    return traces_to_profile(conversion, request);
}

static bool begins_a_profile(struct bytes start)
{
    enum profile_format format = FORMAT_TEXT;
    return profile_format_detect(start, &format);
}

// A pipe cannot be looked at and then read again.
static bool is_profile_file(const char *path)
{
    return input_stamp_of(path).is_lasting && input_begins_as(path, PROFILE_DETECTION_SIZE, begins_a_profile);
}

// Sets what follows from the options.
static void complete_request(struct generate_request *request)
{
    text_list *paths = &request->counting.inputs.paths;
    if (!request->profile_path && paths->count == 1 && is_profile_file(paths->items[0]))
        request->profile_path = paths->items[--paths->count];
    request->counting.takes_named_contexts = true;
    request->output.warn_of_losses = request->profile_path != NULL;
    request->binary.program.code_suffices = request->skip_symbolization || request->profile_path;
    making_suit_output(&request->making, &request->output);
    making_adjust_program(&request->making, &request->binary.program);
}

static bool check_usage(const struct generate_request *request, struct error *error)
{
    if (!request->binary.program.path || !request->counting.output_path)
        return fail(error, "--binary and -o are required");
    bool has_samples = inputs_are_given(&request->counting.inputs);
    if (!has_samples && !request->profile_path)
        return fail(error, "no input: name a trace, a folder of traces, a counts file or a profile");
    if (request->profile_path && (has_samples || request->skip_symbolization))
        return fail(error, "%s is a finished profile, so it does not go with %s", request->profile_path,
                    has_samples ? "other inputs; 'profmill merge' adds profiles up" : "--skip-symbolization");
    return output_options_check(&request->output, error);
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct generate_request *request = settings;
    complete_request(request);
    if (!check_usage(request, &run->error))
        return STATUS_USAGE;
    struct conversion conversion = {.run = run};
    bool done = check_outputs(&request->counting, &request->binary.program, &run->error) &&
                check_not_replaced(request->counting.report_path, request->profile_path, "this input", &run->error) &&
                convert(&conversion, request);
    conversion_free(&conversion);
    return status_of(done);
}

static void declare(struct option_set *options, void *settings)
{
    struct generate_request *request = settings;
    declare_binary_options(options, &request->binary);
    declare_output_options(options, &request->output, &request->counting.output_path);
    option_flag(options, "skip-symbolization", &request->skip_symbolization,
                "~write ranges and branches as llvm-profgen's unsymbolized text");
    declare_counting_options(options, &request->counting);
    declare_one_binary_options(options, &request->counting);
    option_text(options, "llvm-sample-profile", "FILE", &request->profile_path, "refine this profile instead");
    declare_making_options(options, &request->making, &request->counting.use);
}

const struct command generate_command = {
    .name = "generate",
    .summary = "Turn traces into a profile of one binary",
    .usage = "  profmill generate --binary ./server -o server.prof perf.data\n\n"
             "Usage: profmill generate --binary FILE -o FILE [OPTION...] INPUT...\n"
             "An input is a perf.data, perf script text, a folder of them, a counts file, or one existing profile.",
    .request_size = sizeof(struct generate_request),
    .declare = declare,
    .execute = execute,
};

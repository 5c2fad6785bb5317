// profmill generate: the whole pipeline for one binary.
#include "base/output_file.h"
#include "pipeline/commands.h"
#include "pipeline/steps/binary_options.h"
#include "pipeline/steps/counting.h"
#include "pipeline/steps/profile_input.h"
#include "pipeline/steps/profile_making.h"
#include "pipeline/steps/profile_output.h"

struct generate_request {
    struct binary_options binary;
    struct counting_options counting;
    struct making_options making;
    struct output_options output;
    const char *output_path, *profile_path;
    bool skip_symbolization;
};

static void declare(struct option_set *options, void *settings)
{
    struct generate_request *request = settings;
    declare_binary_options(options, &request->binary);
    declare_output_options(options, &request->output, &request->output_path);
    option_flag(options, "skip-symbolization", &request->skip_symbolization,
                "~write ranges and branches as llvm-profgen's unsymbolized text");
    declare_counting_options(options, &request->counting);
    declare_one_binary_options(options, &request->counting);
    option_text(options, "llvm-sample-profile", "FILE", &request->profile_path, "refine this profile instead");
    declare_making_options(options, &request->making, &request->counting.use);
    request->counting.takes_named_contexts = true;
}

static bool write_profile(struct run *run, const struct generate_request *request, struct profile *profile,
                          const struct profile_quality *quality)
{
    bool done =
        profile_write(profile, &request->output, request->output_path, run->threads, &run->warnings, &run->error);
    run_end_stage(run, "encode");
    if (done)
        report_density(&quality->density, &request->making.refine);
    return done;
}

static bool write_unsymbolized(struct run *run, const struct generate_request *request, struct program *program,
                               const struct counted *counted, const struct counts_use *use)
{
    uint64_t base = text_base_address(count_options_of(&request->counting, 1).text_base, program_facts(program));
    struct chosen_counts chosen = {&counted->counts, &counted->named_contexts, *use};
    text_blocks blocks = {0};
    struct buffer text = {0};
    group_by_context(program, &chosen, &request->making.symbolize, base, &blocks);
    text_counts_write(&blocks, base, &text);
    struct bytes bytes = buffer_bytes(&text);
    bool done = program_check(program, &run->error) && output_file_write(request->output_path, &bytes, 1, &run->error);
    buffer_free(&text);
    text_blocks_free(&blocks);
    run_end_stage(run, "encode");
    return done;
}

static bool generate_from_samples(struct run *run, const struct generate_request *request, struct program *program,
                                  struct profile *profile)
{
    struct counted counted;
    struct counts_use use;
    struct profile_quality quality = {0};
    if (!count_inputs(run, &request->counting, program, &counted))
        return false;
    bool done = making_choose_use(&request->making, &request->counting.use, program, &counted, &use, &run->error);
    if (request->skip_symbolization)
        done = done && write_unsymbolized(run, request, program, &counted, &use) &&
               report_counting(run, &request->counting, &counted, &use, NULL);
    else
        done = done && make_profile(run, program, &counted, &use, &request->making, profile, &quality) &&
               write_profile(run, request, profile, &quality) &&
               report_counting(run, &request->counting, &counted, &use, quality_json(&quality));
    if (done && !request->skip_symbolization)
        print_coverage(&quality, program_facts(program));
    counted_free(&counted);
    return done;
}

static bool generate_from_profile(struct run *run, const struct generate_request *request, struct program *program,
                                  struct profile *profile)
{
    struct profile_quality quality = {0};
    if (!profile_read(request->profile_path, profile, run->threads, &run->warnings, &run->error))
        return false;
    run_end_stage(run, "read");
    return remake_profile(run, program, &request->making, profile, &quality) &&
           write_profile(run, request, profile, &quality) &&
           report_counting(run, &request->counting, &(struct counted){0}, &use_of_everything, quality_json(&quality));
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

static enum exit_status check_request(struct run *run, struct generate_request *request)
{
    text_list *paths = &request->counting.inputs.paths;
    if (!request->binary.program.path || !request->output_path)
        return usage_error(run, "--binary and -o are required");
    if (!request->profile_path && paths->count == 1 && is_profile_file(paths->items[0]))
        request->profile_path = paths->items[--paths->count];
    bool has_samples = inputs_are_given(&request->counting.inputs);
    if (!has_samples && !request->profile_path)
        return usage_error(run, "no input: name a trace, a folder of traces, a counts file or a profile");
    if (request->profile_path && (has_samples || request->skip_symbolization))
        return usage_error(run, "%s is a finished profile, so it does not go with %s", request->profile_path,
                           has_samples ? "other inputs; 'profmill merge' adds profiles up" : "--skip-symbolization");
    return output_options_check(&request->output, &run->error) ? STATUS_DONE : STATUS_USAGE;
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct generate_request *request = settings;
    if (check_request(run, request) != STATUS_DONE)
        return STATUS_USAGE;
    request->counting.output_path = request->output_path;
    request->output.warn_of_losses = request->profile_path != NULL;
    request->binary.program.code_suffices = request->skip_symbolization || request->profile_path;
    if (request->output.format == FORMAT_GCOV)
        making_suit_gcc(&request->making, &request->counting.use);
    making_adjust_program(&request->making, &request->binary.program);
    struct program *program =
        output_file_check(request->output_path, &run->error) ? open_binary(run, &request->binary) : NULL;
    if (!program)
        return STATUS_FAILED;
    if (!request->binary.program.code_suffices)
        program_start_loading(program);
    struct profile profile = {.names = run->names};
    bool done = request->profile_path ? generate_from_profile(run, request, program, &profile)
                                      : generate_from_samples(run, request, program, &profile);
    profile_free(&profile);
    program_close(program);
    return status_of(done);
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

#include "pipeline/steps/conversion.h"

bool open_program(struct conversion *conversion, struct binary_options *options)
{
    conversion->program = open_binary(conversion->run, options);
    if (conversion->program && !options->program.code_suffices)
        program_start_loading(conversion->program);
    return conversion->program != NULL;
}

void conversion_free(struct conversion *conversion)
{
    gathered_free(&conversion->gathered);
    warnings_free(&conversion->empty_traces);
    counts_free(&conversion->counts);
    text_blocks_free(&conversion->named_contexts);
    sampled_code_free(&conversion->code);
    profile_free(&conversion->profile);
    program_close(conversion->program);
}

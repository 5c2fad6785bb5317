#include "pipeline/cli/command.h"

#include <omp.h>
#include <stdio.h>

#include "base/clock.h"

enum { MAX_THREADS = 1024 };

struct general_options {
    bool help, help_hidden, version;
};

void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = text_format_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", line);
    free(line);
}

void print_warnings(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->lines.count; i++)
        print_note("warning: %s", warnings->lines.items[i]);
    warnings_free(warnings);
}

void run_end_stage(struct run *run, const char *name)
{
    size_t index = 0;
    while (index < run->stage_times.count && strcmp(run->stage_times.items[index].name, name) != 0)
        index++;
    if (index == run->stage_times.count)
        vector_push(&run->stage_times, (struct stage_time){name, 0});
    double now = clock_seconds();
    run->stage_times.items[index].seconds += now - run->stage_start;
    run->stage_start = now;
}

static void declare_general(struct option_set *options, struct run *run, struct general_options *general)
{
    options->group = "General";
    option_integer(options, "threads|j|num-threads", "N", &run->threads, "threads to use (default: all usable CPUs)");
    option_flag(options, "time-stages", &run->print_stage_times, "print the time of each stage");
    option_flag(options, "help|h", &general->help, "show the common options");
    option_flag(options, "help-hidden", &general->help_hidden, "show all options");
    option_flag(options, "version", &general->version, NULL);
}

static void print_help(const char *usage, const char *summary, const struct option_set *options, bool with_hidden)
{
    struct buffer text = {0};
    buffer_format(&text, "%s\n\n%s.\n", usage, summary);
    options_describe(options, with_hidden, &text);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}

static enum exit_status execute(const struct command *command, struct run *run, void *request)
{
    if (run->threads < 0 || run->threads > MAX_THREADS)
        return usage_error(run, "--threads must be between 1 and %d", MAX_THREADS);
    if (run->threads == 0)
        run->threads = omp_get_num_procs();
    run->names = name_pool_create();
    run->stage_start = clock_seconds();
    enum exit_status status = command->execute(run, request);
    name_pool_destroy(run->names);
    print_warnings(&run->warnings);
    for (size_t i = 0; run->print_stage_times && i < run->stage_times.count; i++)
        print_note("%-12s %8.3f s", run->stage_times.items[i].name, run->stage_times.items[i].seconds);
    vector_free(&run->stage_times);
    return status;
}

enum exit_status command_run(const struct command *command, const struct dialect *dialect, const char *title, int count,
                             char *const *words)
{
    struct run run = {.words = words, .word_count = count};
    struct general_options general = {0};
    struct option_set options = {0};
    void *request = memory_zeroed(1, command->request_size);
    command->declare(&options, request);
    declare_general(&options, &run, &general);

    enum exit_status status = STATUS_DONE;
    if (!dialect_parse(dialect, &options, count, words, &run.error))
        status = STATUS_USAGE;
    else if (general.help || general.help_hidden)
        print_help(dialect->usage ? dialect->usage : command->usage, command->summary, &options, general.help_hidden);
    else if (general.version)
        puts("profmill " PROFMILL_VERSION);
    else
        status = execute(command, &run, request);

    if (status == STATUS_FAILED || status == STATUS_USAGE)
        print_note("error: %s", run.error.message);
    if (status == STATUS_USAGE)
        print_note("Try '%s --help'.", title);
    option_set_free(&options);
    free(request);
    return status;
}

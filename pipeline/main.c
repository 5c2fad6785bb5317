#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdio.h>

#include "pipeline/cli/drop_in.h"
#include "pipeline/cli/process.h"
#include "pipeline/commands.h"

static const struct command *const commands[] = {
    &generate_command, &count_command,   &batch_command,  &merge_command, &show_command,
    &overlap_command,  &inspect_command, &report_command, NULL,
};

static void print_overview(FILE *file)
{
    fputs("  profmill generate --binary ./server -o server.prof perf.data\n\n"
          "Turns perf branch traces into the sample profiles that compilers optimize with.\n\nCommands:\n",
          file);
    for (size_t i = 0; commands[i]; i++)
        fprintf(file, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'profmill COMMAND --help' shows a command's options.\n", file);
}

// Null if there is none.
static const struct command *command_named(const char *name)
{
    struct suggestion nearest = {.word = {(const uint8_t *)name, strlen(name)}};
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
        suggestion_consider(&nearest, commands[i]->name);
    }
    if (strcmp(name, "order") == 0)
        print_note("error: 'order' is for instrumentation profiles, which are not supported");
    else if (nearest.name)
        print_note("error: unknown command '%s'; did you mean '%s'?", name, nearest.name);
    else
        print_note("error: unknown command '%s'; 'profmill --help' lists the commands", name);
    return NULL;
}

static enum exit_status run_named(const char *program, const char *name, int count, char *const *words)
{
    const struct command *command = command_named(name);
    if (!command)
        return STATUS_USAGE;
    struct dialect dialect = dialect_of_command(name);
    char *title = text_format("%s %s", program, name);
    enum exit_status status = command_run(command, &dialect, title, count, words);
    free(title);
    return status;
}

static enum exit_status dispatch(int count, char *const *words)
{
    const struct tool *tool = count ? tool_at(words[0]) : NULL;
    if (tool && tool->command)
        return command_run(command_named(tool->command), &tool->dialect, tool->name, count - 1, words + 1);
    const char *program = tool ? tool->name : "profmill";
    if (count < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    const char *bare = words[1] + strspn(words[1], "-");
    if (strcmp(bare, "version") == 0) {
        puts("profmill " PROFMILL_VERSION);
        return STATUS_DONE;
    }
    if (strcmp(bare, "help") != 0 && strcmp(bare, "h") != 0)
        return run_named(program, words[1], count - 2, words + 2);
    if (count > 2)
        return run_named(program, words[2], 1, (char *[]){"--help"});
    print_overview(stdout);
    return STATUS_DONE;
}

int main(int count, char **words)
{
    process_prepare();
    // LLVM's tools take @FILE for the words in that file.
    char **expanded = words;
    if (count && tool_at(words[0]))
        expandargv(&count, &expanded);
    enum exit_status status = dispatch(count, expanded);
    if (expanded != words)
        freeargv(expanded);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != STATUS_FAILED) {
        print_note("error: cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}

#include <errno.h>
#include <stdio.h>

#include "pipeline/commands.h"
#include "pipeline/process.h"

static const struct command *const commands[] = {
    NULL,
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

static enum exit_status run_named(const char *name, int count, char *const *words)
{
    struct suggestion nearest = {.word = {(const uint8_t *)name, strlen(name)}};
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return command_run(commands[i], count, words, NULL);
        suggestion_consider(&nearest, commands[i]->name);
    }
    if (nearest.name)
        print_note("error: unknown command '%s'; did you mean '%s'?", name, nearest.name);
    else
        print_note("error: unknown command '%s'; 'profmill --help' lists the commands", name);
    return STATUS_USAGE;
}

static enum exit_status dispatch(int count, char *const *words)
{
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
        return run_named(words[1], count - 2, words + 2);
    if (count > 2)
        return run_named(words[2], 1, (char *[]){"--help"});
    print_overview(stdout);
    return STATUS_DONE;
}

int main(int count, char **words)
{
    process_prepare();
    enum exit_status status = dispatch(count, words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != STATUS_FAILED) {
        print_note("error: cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}

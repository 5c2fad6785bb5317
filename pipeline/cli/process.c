#include "pipeline/cli/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output_file.h"
#include "pipeline/cli/command.h"

// By default a thread spins for milliseconds at a barrier. On a busy machine it thereby keeps the thread that it waits
// for from running, and a run takes five times as long. The priority puts this before libgomp's own constructor.
__attribute__((constructor(101))) static void shorten_spinning(void)
{
    setenv("GOMP_SPINCOUNT", "2000", false);
    setenv("KMP_BLOCKTIME", "0", false); // For libomp, which a Clang build uses.
}

static void stop_on_signal(int number)
{
    output_file_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
}

static void stop_without_memory(void)
{
    output_file_abandon_all();
    fputs("error: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

// Binaries, debug files and large profiles are mapped into memory, so this is how a failed read of one shows.
static void stop_on_lost_page(int number)
{
    static const char message[] =
        "error: a binary, debug file or profile shrank while it was being read, or its disk failed\n";
    (void)number;
    output_file_abandon_all();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_FAILED);
}

void process_prepare(void)
{
    static const int stopping_signals[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        if (signal(stopping_signals[i], stop_on_signal) == SIG_IGN) // As under nohup.
            signal(stopping_signals[i], SIG_IGN);
    signal(SIGBUS, stop_on_lost_page);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    memory_on_exhaustion(stop_without_memory);
}

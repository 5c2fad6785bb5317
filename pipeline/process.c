#include "pipeline/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output_file.h"
#include "pipeline/command.h"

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

void process_prepare(void)
{
    static const int stopping_signals[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        if (signal(stopping_signals[i], stop_on_signal) == SIG_IGN) // As under nohup.
            signal(stopping_signals[i], SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    memory_on_exhaustion(stop_without_memory);
}

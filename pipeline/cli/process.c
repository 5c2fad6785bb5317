#include "pipeline/cli/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output_file.h"
#include "pipeline/cli/command.h"

enum { HEXADECIMAL = 16 };

// jemalloc's settings. A fresh page costs more than most of the work that is done in it, and large tables are read at
// random. So all memory is in huge pages, and whatever one thread or stage frees, any other can use again.
__attribute__((used)) const char *malloc_conf = "thp:always,narenas:1,oversize_threshold:0,lg_extent_max_active_fit:30";

static void (*_Atomic own_cleanup)(void);

void process_on_stop(void (*cleanup)(void))
{
    own_cleanup = cleanup;
}

static void remove_temporaries(void)
{
    output_file_abandon_all();
    if (own_cleanup)
        own_cleanup();
}

static atomic_bool is_stop_deferred;
static atomic_int deferred_signal;

static void stop_on_signal(int number)
{
    if (is_stop_deferred) {
        deferred_signal = number;
        return;
    }
    remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

void process_defer_stop(void)
{
    is_stop_deferred = true;
}

bool process_is_asked_to_stop(void)
{
    return deferred_signal != 0;
}

void process_allow_stop(void)
{
    is_stop_deferred = false;
    if (deferred_signal)
        stop_on_signal(deferred_signal);
}

static void stop_without_memory(void)
{
    remove_temporaries();
    fputs("error: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

// jemalloc crashes if memory runs out while it sets itself or a new thread up. Any other fault comes again, unhandled.
static void stop_if_fault_is_lack_of_memory(int number)
{
    if (errno == ENOMEM)
        stop_without_memory();
    signal(number, SIG_DFL);
}

// The priority puts this before the first allocation, and before libgomp's own constructor.
__attribute__((constructor(101))) static void prepare_libraries(void)
{
    signal(SIGSEGV, stop_if_fault_is_lack_of_memory);
    // By default a thread spins for milliseconds at a barrier. On a busy machine it thereby keeps the thread that it
    // waits for from running, and a run takes five times as long.
    setenv("GOMP_SPINCOUNT", "2000", false);
    setenv("KMP_BLOCKTIME", "0", false); // For libomp, which a Clang build uses.
}

// Each line of the list is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. For a process that is about to end.
static const char *file_mapped_at(uintptr_t address)
{
    static char *line;
    size_t capacity = 0;
    FILE *mappings = fopen("/proc/self/maps", "re");
    while (mappings && getline(&line, &capacity, mappings) > 0) {
        char *rest = NULL;
        if (strtoumax(line, &rest, HEXADECIMAL) <= address && address < strtoumax(rest + 1, NULL, HEXADECIMAL) &&
            (rest = strchr(line, '/')))
            return strsep(&rest, "\n");
    }
    return "a binary, debug file or profile";
}

// Binaries, debug files and large profiles are mapped into memory, so this is how a failed read of one shows. The
// signal comes from that read and never from within malloc, so the handler may allocate.
static void stop_on_lost_page(int number, siginfo_t *fault, void *context)
{
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    (void)number, (void)context;
    while (atomic_flag_test_and_set(&is_reported)) // Several threads may be reading the file.
        pause();
    remove_temporaries();
    dprintf(STDERR_FILENO, "error: %s: the file shrank while it was being read, or its disk failed\n",
            file_mapped_at((uintptr_t)fault->si_addr));
    _exit(STATUS_FAILED);
}

void process_prepare(void)
{
    static const int stopping_signals[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        if (signal(stopping_signals[i], stop_on_signal) == SIG_IGN) // As under nohup.
            signal(stopping_signals[i], SIG_IGN);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = stop_on_lost_page, .sa_flags = SA_SIGINFO}, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    memory_on_exhaustion(stop_without_memory);
}

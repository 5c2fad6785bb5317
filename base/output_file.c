#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEW_FILE_MODE = 0666 };

// The paths that a signal handler must remove. Slots are reused and never freed, so that it can always read them.
struct temporary {
    struct temporary *next;
    atomic_bool taken, exists;
    char path[PATH_MAX];
};

static struct temporary *_Atomic temporaries;

static struct temporary *take_temporary(void)
{
    for (struct temporary *slot = temporaries; slot; slot = slot->next)
        if (!atomic_exchange(&slot->taken, true))
            return slot;
    struct temporary *slot = allocate_zeroed(struct temporary, 1);
    slot->taken = true;
    while (!atomic_compare_exchange_weak(&temporaries, &slot->next, slot)) {
    }
    return slot;
}

void output_file_abandon_all(void)
{
    for (struct temporary *slot = temporaries; slot; slot = slot->next)
        if (slot->exists)
            unlink(slot->path);
}

// Closes the descriptor. On failure errno has the cause.
static bool write_and_close(int descriptor, const struct bytes *pieces, size_t piece_count)
{
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return false;
    bool written = true;
    for (size_t i = 0; written && i < piece_count; i++)
        written = !pieces[i].size || fwrite(pieces[i].data, pieces[i].size, 1, file) == 1;
    int cause = errno;
    bool closed = fclose(file) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

// `old` is null if there is no file yet. On failure errno has the cause.
static bool replace(const char *path, const struct stat *old, const struct bytes *pieces, size_t piece_count)
{
    const char *slash = strrchr(path, '/');
    struct temporary *temporary = take_temporary();
    snprintf(temporary->path, sizeof temporary->path, "%.*s.profmill-%08" PRIx32 "%08" PRIx32 ".tmp",
             slash ? (int)(slash + 1 - path) : 0, path, arc4random(), arc4random());
    temporary->exists = true;
    int descriptor = open(temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & ACCESSPERMS);
    bool replaced = write_and_close(descriptor, pieces, piece_count) && rename(temporary->path, path) == 0;
    int cause = errno;
    if (!replaced)
        unlink(temporary->path);
    temporary->exists = false;
    temporary->taken = false;
    errno = cause;
    return replaced;
}

bool output_file_write(const char *path, const struct bytes *pieces, size_t piece_count, struct error *error)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return (fflush(stdout) == 0 && write_and_close(dup(STDOUT_FILENO), pieces, piece_count)) ||
               fail_errno(error, "cannot write to standard output");
    struct stat old;
    char target[PATH_MAX];
    bool written = false;
    if (stat(path, &old) != 0)
        written = replace(path, NULL, pieces, piece_count);
    else if (S_ISREG(old.st_mode)) // A symbolic link stays, and the file behind it is replaced.
        written = realpath(path, target) && replace(target, &old, pieces, piece_count);
    else
        written = write_and_close(open(path, O_WRONLY | O_CLOEXEC), pieces, piece_count);
    return written || fail_errno(error, "%s: cannot write", path);
}

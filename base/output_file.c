#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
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

struct output_file {
    const char *path;
    FILE *stream;
    struct temporary *temporary; // Null if written in place.
    char target[PATH_MAX];       // What the temporary file replaces.
    int failure;                 // The first errno.
};

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static int open_temporary(struct output_file *file)
{
    const char *slash = strrchr(file->target, '/');
    struct temporary *temporary = file->temporary = take_temporary();
    snprintf(temporary->path, sizeof temporary->path, "%.*s.profmill-%08" PRIx32 "%08" PRIx32 ".tmp",
             slash ? (int)(slash + 1 - file->target) : 0, file->target, arc4random(), arc4random());
    temporary->exists = true;
    return open(temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
}

// On failure errno has the cause.
static int open_descriptor(struct output_file *file)
{
    if (is_standard_output(file->path))
        return fflush(stdout) == 0 ? dup(STDOUT_FILENO) : -1;
    struct stat old;
    if (stat(file->path, &old) != 0) {
        snprintf(file->target, sizeof file->target, "%s", file->path);
        return errno == ENAMETOOLONG ? -1 : open_temporary(file);
    }
    if (!S_ISREG(old.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC);
    // A symbolic link stays, and the file behind it is replaced.
    int descriptor = realpath(file->path, file->target) ? open_temporary(file) : -1;
    if (descriptor >= 0)
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    return descriptor;
}

struct output_file *output_file_open(const char *path, struct error *error)
{
    struct output_file *file = allocate_zeroed(struct output_file, 1);
    file->path = path;
    int descriptor = open_descriptor(file);
    if (descriptor >= 0) {
        file->stream = memory_require(fdopen(descriptor, "w"));
        return file;
    }
    file->failure = errno;
    output_file_close(file, error);
    return NULL;
}

void output_file_put(struct output_file *file, struct bytes bytes)
{
    if (!file->failure && bytes.size && fwrite(bytes.data, bytes.size, 1, file->stream) != 1)
        file->failure = errno;
}

bool output_file_close(struct output_file *file, struct error *error)
{
    if (file->stream && fclose(file->stream) != 0 && !file->failure)
        file->failure = errno;
    if (file->temporary) {
        if (!file->failure && rename(file->temporary->path, file->target) != 0)
            file->failure = errno;
        if (file->failure)
            unlink(file->temporary->path);
        file->temporary->exists = false;
        file->temporary->taken = false;
    }
    const char *path = file->path;
    int failure = file->failure;
    free(file);
    if (!failure)
        return true;
    errno = failure;
    return is_standard_output(path) ? fail_errno(error, "cannot write to standard output")
                                    : fail_errno(error, "%s: cannot write", path);
}

bool output_file_check(const char *path, struct error *error)
{
    if (is_standard_output(path))
        return true;
    struct stat old;
    char target[PATH_MAX];
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode))
        return fail(error, "%s: cannot write: %s", path, strerror(EISDIR));
    if (exists && !S_ISREG(old.st_mode))
        return true;
    if (!exists || !realpath(path, target))
        snprintf(target, sizeof target, "%s", path);
    return eaccess(dirname(target), W_OK | X_OK) == 0 || fail_errno(error, "%s: cannot write", path);
}

bool output_file_write(const char *path, const struct bytes *pieces, size_t piece_count, struct error *error)
{
    struct output_file *file = output_file_open(path, error);
    for (size_t i = 0; file && i < piece_count; i++)
        output_file_put(file, pieces[i]);
    return file && output_file_close(file, error);
}

#include "pipeline/batch/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pipeline/cli/command.h"
#include "pipeline/cli/process.h"

enum { MOST_REMOVALS = 20 };

static const char staging_prefix[] = ".profmill-batch-";
static const char *_Atomic open_staging; // For a process that is stopped.

bool folder_create(const char *path, struct error *error)
{
    char *part = text_copy(path);
    for (char *slash = part; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(part, ACCESSPERMS);
        *slash = '/';
    }
    free(part);
    struct stat status;
    if (mkdir(path, ACCESSPERMS) == 0 || (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return true;
    return fail_errno(error, "%s: cannot make the folder", path);
}

// Safe in a signal handler, which opendir is not.
static void remove_files_in(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[BUFSIZ];
    for (ssize_t size = 0; (size = getdents64(folder, entries, sizeof entries)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            unlinkat(folder, entry->d_name, 0);
            at += entry->d_reclen;
        }
    close(folder);
}

// A staging folder holds only files.
static void remove_staging(const char *path)
{
    // Another thread may add a file meanwhile.
    for (int attempt = 0; attempt < MOST_REMOVALS && rmdir(path) != 0; attempt++)
        remove_files_in(path);
}

static void remove_open_staging(void)
{
    const char *path = open_staging;
    if (path)
        remove_staging(path);
}

static void clear_leftovers(const char *path, void (*before_clearing)(const char *staging))
{
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, staging_prefix, strlen(staging_prefix)) != 0)
            continue;
        char *staging = text_format("%s/%s", path, entry->d_name);
        before_clearing(staging);
        remove_staging(staging);
        free(staging);
    }
    closedir(listing);
}

bool output_folder_open(struct output_folder *folder, const char *path, void (*before_clearing)(const char *staging),
                        struct error *error)
{
    if (!folder_create(path, error))
        return false;
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail_errno(error, "%s: cannot open the folder", path);
    bool is_locked = flock(lock, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno == EWOULDBLOCK) {
        print_note("waiting for another run on %s to end", path);
        is_locked = flock(lock, LOCK_EX) == 0;
    }
    // Some cluster file systems have no locks. There, what looks left over may belong to a live run.
    if (is_locked)
        clear_leftovers(path, before_clearing);
    char *staging = text_format("%s/%s%08" PRIx32 "%08" PRIx32, path, staging_prefix, arc4random(), arc4random());
    *folder = (struct output_folder){path, staging, lock};
    open_staging = staging;
    process_on_stop(remove_open_staging);
    return mkdir(staging, ACCESSPERMS) == 0 || fail_errno(error, "%s: cannot write to the folder", path);
}

bool output_folder_publish(const struct output_folder *folder, const char *name, struct error *error)
{
    char *staged = text_format("%s/%s", folder->staging, name);
    char *target = text_format("%s/%s", folder->path, name);
    bool moved = rename(staged, target) == 0 || fail_errno(error, "%s: cannot write", target);
    free(staged);
    free(target);
    return moved;
}

void output_folder_close(struct output_folder *folder)
{
    if (!folder->staging)
        return;
    remove_staging(folder->staging);
    open_staging = NULL;
    free(folder->staging);
    close(folder->lock);
    *folder = (struct output_folder){0};
}

#include "pipeline/batch/ledger.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

struct ledger_place {
    uint64_t offset, size;
};

bool ledger_open(struct ledger *ledger, size_t input_count, struct error *error)
{
    ledger->places = allocate_zeroed(struct ledger_place, input_count);
    ledger->file = tmpfile();
    return ledger->file || fail_errno(error, "cannot make a temporary file in " P_tmpdir);
}

void ledger_close(struct ledger *ledger)
{
    if (ledger->file)
        fclose(ledger->file);
    free(ledger->places);
}

void ledger_put(struct ledger *ledger, size_t input, struct bytes stored)
{
    uint64_t offset = atomic_fetch_add(&ledger->end, stored.size);
    ledger->places[input] = (struct ledger_place){offset, stored.size};
    ssize_t written = pwrite(fileno(ledger->file), stored.data, stored.size, (off_t)offset);
    if (written != (ssize_t)stored.size)
        ledger->failure = written < 0 ? errno : ENOSPC;
}

bool ledger_get(const struct ledger *ledger, size_t input, struct buffer *stored, struct error *error)
{
    if (ledger->failure)
        return fail(error, "cannot write a temporary file in " P_tmpdir ": %s", strerror(ledger->failure));
    struct ledger_place place = ledger->places[input];
    stored->count = 0;
    uint8_t *bytes = vector_extend(stored, place.size);
    return pread(fileno(ledger->file), bytes, place.size, (off_t)place.offset) == (ssize_t)place.size ||
           fail_errno(error, "cannot read a temporary file in " P_tmpdir);
}

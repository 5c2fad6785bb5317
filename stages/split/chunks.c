#include "stages/split/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/numbers.h"

enum { MOST_PASSED_OVER = 16 };

void chunk_queue_push(struct chunk_queue *queue, struct chunk *chunk)
{
    chunk->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    queue->count++;
}

struct chunk *chunk_queue_take(struct chunk_queue *queue, struct chunk *before)
{
    struct chunk **link = before ? &before->next : &queue->first;
    struct chunk *chunk = *link;
    if (!chunk)
        return NULL;
    *link = chunk->next;
    if (queue->last == chunk)
        queue->last = before;
    queue->count--;
    return chunk;
}

// Filling memory that another core has cached can cost half as much again, so a thread waits for its own.
static struct chunk_memory *take_unused(struct chunk_pool *pool)
{
    struct chunk_memory **link = &pool->unused;
    for (int passed = 0; *link && !pthread_equal((*link)->last_user, pthread_self()); link = &(*link)->next)
        if (++passed > MOST_PASSED_OVER)
            break;
    struct chunk_memory *memory = *link;
    if (memory)
        *link = memory->next;
    return memory;
}

static void take_memory(struct chunk_pool *pool, struct chunk *chunk)
{
    pthread_mutex_lock(&pool->lock);
    chunk->memory = take_unused(pool);
    pthread_mutex_unlock(&pool->lock);
    if (!chunk->memory) {
        size_t size = sizeof *chunk->memory + CHUNK_HEADROOM + pool->chunk_size + SCRIPT_PADDING;
        chunk->memory = memory_aligned(howmany(size, CACHE_LINE), CACHE_LINE, CACHE_LINE);
        memset(chunk->memory, 0, sizeof *chunk->memory);
    }
    chunk->data = chunk->memory->bytes + CHUNK_HEADROOM;
}

static void return_memory(struct chunk_pool *pool, struct chunk *chunk)
{
    if (!chunk->memory)
        return;
    chunk->memory->last_user = pthread_self();
    script_block_clear(&chunk->memory->seam);
    script_block_clear(&chunk->memory->middle);
    pthread_mutex_lock(&pool->lock);
    chunk->memory->next = pool->unused;
    pool->unused = chunk->memory;
    pthread_mutex_unlock(&pool->lock);
    chunk->memory = NULL;
}

struct chunk *chunk_create(struct chunk_pool *pool)
{
    struct chunk *chunk = allocate_zeroed(struct chunk, 1);
    take_memory(pool, chunk);
    return chunk;
}

void chunk_destroy(struct chunk_pool *pool, struct chunk *chunk)
{
    if (chunk)
        return_memory(pool, chunk);
    free(chunk);
}

void chunk_queue_destroy(struct chunk_pool *pool, struct chunk_queue *queue)
{
    while (queue->first)
        chunk_destroy(pool, chunk_queue_take(queue, NULL));
}

void chunk_pool_free(struct chunk_pool *pool)
{
    while (pool->unused) {
        struct chunk_memory *memory = pool->unused;
        pool->unused = memory->next;
        script_block_free(&memory->seam);
        script_block_free(&memory->middle);
        free(memory);
    }
    pthread_mutex_destroy(&pool->lock);
}

static const char *temporary_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool open_parking(struct parking *parking)
{
    char *path = text_format("%s/profmill-XXXXXX", temporary_folder());
    parking->descriptor = mkostemp(path, O_CLOEXEC);
    parking->is_open = parking->descriptor >= 0;
    if (parking->is_open)
        unlink(path);
    free(path);
    return parking->is_open;
}

static bool write_out(struct parking *parking, struct chunk *chunk)
{
    if (!parking->is_open && !open_parking(parking))
        return false;
    chunk->offset = parking->size;
    for (size_t done = 0; done < chunk->size;) {
        ssize_t count = write(parking->descriptor, chunk->data + done, chunk->size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    parking->size += chunk->size;
    return true;
}

bool chunk_park(struct chunk_pool *pool, struct parking *parking, struct chunk *chunk, struct error *error)
{
    if (!chunk->file && !write_out(parking, chunk))
        return fail_errno(error, "cannot keep samples in %s (set TMPDIR to change it)", temporary_folder());
    return_memory(pool, chunk);
    return true;
}

bool chunk_fetch(struct chunk_pool *pool, const struct parking *parking, struct chunk *chunk, struct error *error)
{
    if (chunk->memory)
        return true;
    take_memory(pool, chunk);
    chunk->data -= CHUNK_HEADROOM;
    if (chunk->file)
        return input_stream_read_at(chunk->file, chunk->data, chunk->size, chunk->offset, error);
    errno = EIO;
    if (pread(parking->descriptor, chunk->data, chunk->size, (off_t)chunk->offset) != (ssize_t)chunk->size)
        return fail_errno(error, "cannot read samples back from %s", temporary_folder());
    fallocate(parking->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)chunk->offset,
              (off_t)chunk->size);
    return true;
}

void parking_close(struct parking *parking)
{
    if (parking->is_open)
        close(parking->descriptor);
}

// The pieces in which a trace is worked on, and where they wait when memory is short.
#pragma once

#include <pthread.h>

#include "base/input_stream.h"
#include "formats/perf/script.h"

// Before a chunk's bytes there is room for the start of a record that the chunk before it cut.
enum { CHUNK_HEADROOM = 1 << 16 };

struct chunk_memory {
    struct chunk_memory *next;
    pthread_t last_user;
    struct script_block seam, middle; // Text: what lies across the cut before the chunk, and what within it.
    _Alignas(CACHE_LINE) uint8_t bytes[];
};

struct chunk {
    struct chunk *next;
    uint64_t index;              // In the order of reading.
    int reader;                  // The thread in whose cache it is.
    struct chunk_memory *memory; // Null while it is parked.
    uint8_t *data;
    size_t size;
    const struct input_stream *file; // Null unless the bytes can be read again from there.
    uint64_t offset;                 // Of `data`, in its file or where it is parked.
    bool ends_file, ends_trace;
    size_t middle_start, middle_end;    // The whole samples.
    uint64_t first_sample, latest_time; // The first counts the samples before it.
};

struct chunk_queue {
    struct chunk *first, *last;
    size_t count;
};

void chunk_queue_push(struct chunk_queue *queue, struct chunk *chunk);
// Removes the chunk after `before`, or the first if that is null. Null if there is none.
struct chunk *chunk_queue_take(struct chunk_queue *queue, struct chunk *before);

// Safe on any thread.
struct chunk_pool {
    pthread_mutex_t lock;
    size_t chunk_size;
    struct chunk_memory *unused;
};

// Empty, with room for `chunk_size` bytes and SCRIPT_PADDING more.
struct chunk *chunk_create(struct chunk_pool *pool);
void chunk_destroy(struct chunk_pool *pool, struct chunk *chunk);
void chunk_queue_destroy(struct chunk_pool *pool, struct chunk_queue *queue);
void chunk_pool_free(struct chunk_pool *pool);

// An unnamed temporary file for the chunks of a stream, made when it is first needed. All zeros is none.
struct parking {
    bool is_open;
    int descriptor;
    uint64_t size;
};

// Gives up the chunk's memory. One thread at a time may park, while any others fetch.
bool chunk_park(struct chunk_pool *pool, struct parking *parking, struct chunk *chunk, struct error *error);
bool chunk_fetch(struct chunk_pool *pool, const struct parking *parking, struct chunk *chunk, struct error *error);
void parking_close(struct parking *parking);

// The call stacks of a raw dump in terms of its distinct addresses, of which there are only thousands among millions.
// Each is looked up in the binary once.
#pragma once

#include "formats/memprof/heap_profile.h"
#include "formats/memprof/raw.h"
#include "stages/program/program.h"

// What an address stands for. It has no frames if it is to be left out.
struct location {
    uint32_t first_frame, frame_count; // In `frames`, from the leaf.
};

struct located_frame {
    uint32_t frame, function; // Ids in the profile.
};

struct located_dump {
    VECTOR(struct location) locations;
    VECTOR(struct located_frame) frames;
    // The locations of allocation A, from the leaf, are `paths[starts[A]]` up to `paths[starts[A + 1]]`.
    size_t *starts;
    uint32_t *paths;
};

// Fills a zeroed `located`, which must be freed even after a failure, and adds frames and functions to the profile.
// `program` may be null, for an error that says what is needed.
bool raw_dump_locate(struct located_dump *located, const struct raw_dump *dump, struct heap_profile *profile,
                     struct program *program, int threads, struct error *error);
void located_dump_free(struct located_dump *located);

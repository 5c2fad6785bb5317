// Reads a heap profile of any form.
#pragma once

#include "formats/memprof/heap_profile.h"
#include "stages/program/program.h"

enum heap_form { HEAP_FORM_NONE, HEAP_FORM_YAML, HEAP_FORM_INDEXED, HEAP_FORM_RAW };

enum heap_form heap_form_of(struct bytes file);

struct heap_reading {
    struct name_pool *names;
    struct program *program; // For raw dumps; may be null.
    int threads;
};

// Fills an empty profile, which must be freed even after a failure. A file without records is a failure.
bool heap_profile_parse(struct heap_profile *profile, struct bytes file, const struct heap_reading *reading,
                        struct error *error);

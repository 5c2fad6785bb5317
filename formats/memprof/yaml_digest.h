// Most of a large profile is the same few frames, one to a line, over and over, and libyaml takes microseconds for
// each. A digest is the text with each run of such lines replaced by one alias, so that libyaml sees each distinct
// line only once. A line may only look like a frame: the reader must meet every run where a frame belongs.
#pragma once

#include "base/buffer.h"
#include "formats/memprof/heap_profile.h"

struct frame_line {
    struct bytes text;
    bool is_frame;
    struct heap_frame frame;
    uint32_t id_plus_one; // For the reader.
};

struct frame_run {
    size_t line; // Of its alias, from 0.
    size_t end;  // In `uses`.
};

struct yaml_digest {
    struct buffer text;
    MAP(uint64_t, struct frame_line) lines; // By hash.
    VECTOR(uint32_t) uses;                  // Positions in `lines`.
    VECTOR(struct frame_run) runs;
};

// Whether a text is one frame and nothing else.
typedef bool frame_parser(struct bytes text, struct heap_frame *frame);

// `heading`, unless null, becomes the first line. `text` must outlive the digest.
struct yaml_digest yaml_digest_create(const char *heading, struct bytes text, frame_parser *parse);
void yaml_digest_free(struct yaml_digest *digest);

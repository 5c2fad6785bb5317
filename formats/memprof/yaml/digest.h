// Nearly all of a large profile is words and small mappings, of a few shapes, and libyaml takes microseconds for each.
// A digest is the text with an alias in the place of each run of such nodes, so that libyaml sees each shape only once.
//
// Finding them is guesswork: what looks like a node may be part of a string. The guesses were right if libyaml
// parses the digest and meets each of its aliases.
#pragma once

#include "base/buffer.h"
#include "formats/memprof/yaml/shape.h"

// Nodes that follow each other in a list, with the same text between them.
struct node_run {
    size_t alias_index;   // In the digest, in characters.
    const uint8_t *start; // In the text.
    size_t gap, count;
    bool is_block_style;
};

struct digest {
    struct buffer text;
    VECTOR(struct shape) shapes;
    struct buffer nodes; // For each, in LEB128: its shape, and the size of each value.
    VECTOR(struct node_run) runs;

    // How far reading has come.
    size_t runs_opened, nodes_offset;
    struct node_run rest_of_run;
};

// `heading` goes first. `text` must outlive the digest.
struct digest digest_create(const char *heading, struct bytes text);
void digest_free(struct digest *digest);

// Whether an alias at this index stands for the next run. Block style cannot stand `in_brackets`.
bool digest_open_run(struct digest *digest, size_t index, bool in_brackets);
// The next node of the open run, in a shape's events, or null.
struct shape *digest_next_node(struct digest *digest);

static inline bool digest_is_read(const struct digest *digest)
{
    return digest->runs_opened == digest->runs.count;
}

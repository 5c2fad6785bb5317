// A profile and its baseline as one tree of frames: a frame for each path of function names, whatever the call sites.
#pragma once

#include "formats/sample/profile.h"

enum side { SIDE_PROFILE, SIDE_BASELINE, SIDE_COUNT };

// Counts are doubles, as they will be in the page: sums of saturated counts then still add up.
struct frame {
    uint32_t function;
    uint32_t first_child, child_count; // Widest first.
    bool is_inlined;
    double own[SIDE_COUNT], total[SIDE_COUNT];
};

struct function_sums {
    const struct name *name;
    // Over all its frames. Recursion counts once in `total`.
    double own[SIDE_COUNT], total[SIDE_COUNT];
    uint32_t open_frames; // While the tree is built: how many of its frames are above the current one.
};

struct frame_tree {
    VECTOR(struct frame) frames; // The first is the root, which has no function.
    // By GUID, so that a profile with hashed names meets one with plain names.
    MAP(uint64_t, struct function_sums) functions;
    bool has_inlinees[SIDE_COUNT];
    bool has_copies; // The profile repeats inlinees in their functions' own records. The tree has them once.
};

// The baseline may be null.
struct frame_tree frame_tree_build(const struct profile *const profiles[SIDE_COUNT]);
void frame_tree_free(struct frame_tree *tree);

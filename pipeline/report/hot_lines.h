// The hottest lines of a profile, each added up over every place where its function is inlined or called.
#pragma once

#include "pipeline/report/frames.h"

struct hot_line {
    uint64_t guid;
    struct location location;
    double count[SIDE_COUNT];
};

struct hot_lines {
    VECTOR(struct hot_line) lines; // Hottest first.
    size_t line_count;             // Of the whole profile.
    double total[SIDE_COUNT];
};

// The baseline may be null. The caller frees `lines`.
struct hot_lines hot_lines_find(const struct profile *const profiles[SIDE_COUNT], size_t most);

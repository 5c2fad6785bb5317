// The frames, functions and lines of a profile as JSON columns, cut to what a browser opens at once.
// pages/types.d.ts describes them.
#pragma once

#include "base/buffer.h"
#include "pipeline/report/hot_lines.h"

// Appends the members "functions", "frames" and "lines" of an object. `sides` is 2 with a baseline, and else 1.
void drawing_put(struct buffer *json, const struct frame_tree *tree, const struct hot_lines *lines, size_t sides,
                 int threads);

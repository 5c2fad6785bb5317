// Inputs that hold counts already: profmill's counts files, and the text of llvm-profgen and autofdo.
#pragma once

#include "stages/count/count.h"

// Where one input goes.
struct import {
    const struct wanted *wanted;
    const struct count_options *options;
    const struct gathered *gathered;
    int thread;
    uint64_t weight;
};

// Leaves the stream unread if it is neither, and so must be a trace.
bool import_unless_trace(const struct import *import, struct input_stream *stream, bool *is_trace, struct error *error);

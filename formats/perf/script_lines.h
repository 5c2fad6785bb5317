// The parts of perf script text that are not addresses. `end` is where a line's '\n' or its first branch is.
#pragma once

#include "formats/perf/script.h"

// perf prints no column's name, so they are told apart by their punctuation and their widths.
struct script_columns script_read_columns(const char *line, const char *end, bool before_branches);

struct script_frame {
    uint64_t address;
    uint64_t file; // trace_path_hash of the dso column, or 0.
    bool is_inlined;
};

// False unless the line can be a frame of a call chain.
bool script_read_frame(const char *line, const char *end, struct script_frame *frame);

// False unless the line is the count of the sample that follows.
bool script_read_count(const char *line, const char *end, uint64_t *count);

enum script_notice { NOTICE_NONE, NOTICE_READ, NOTICE_DAMAGED };

// Adds to the block what a PERF_RECORD_ line says, or one of perf's warnings about lost data.
enum script_notice script_read_notice(const char *line, const char *end, struct script_block *block);

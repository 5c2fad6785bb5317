// The YAML form of a heap profile.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "formats/memprof/heap_profile.h"

#define YAML_SUMMARY_HEADING "# MemProfSummary:"

// Whether a text starts like such a file.
bool heap_yaml_detect(struct bytes text);
// Whether it starts as `show` prints it.
bool heap_yaml_is_printed(struct bytes text);

// Some whole lines of a text.
struct yaml_part {
    struct bytes text;
    bool is_first;
    size_t indent; // Of the records at which the text was cut.

    // What reading finds.
    struct heap_profile profile; // Must be freed even after a failure.
    size_t record_count;
    bool has_data_accesses;
    bool ends_among_records; // The next part does continue this one's list of records.
};

// Reads LLVM 22's form and the earlier one, from all the documents of a whole text. An error starts with the line and
// column.
bool heap_yaml_read(struct yaml_part *whole, struct name_pool *names, struct error *error);

// The quick way: cut the text where records seem to start, and read the parts' digests on any threads. If one fails or
// they do not fit, the text may still be right, and only `heap_yaml_read` can tell.
size_t heap_yaml_cut(struct bytes text, struct yaml_part *parts, size_t most);
bool heap_yaml_read_part(struct yaml_part *part, struct name_pool *names);
bool heap_yaml_parts_fit(const struct yaml_part *parts, size_t count);

// Read-only once it is made, so threads may share it.
struct yaml_writer {
    const struct heap_profile *profile;
    uint32_t schema; // The fields to print.
    struct function_sites sites;
    struct buffer frame_lines; // Each frame is spelled once, and then copied.
    size_t *frame_starts;
};

struct yaml_writer yaml_writer_create(const struct heap_profile *profile, uint32_t schema);
void yaml_writer_free(struct yaml_writer *writer);

// What llvm-profdata 22 prints is the start, each function's record, and the end.
void heap_yaml_put_start(const struct heap_profile *profile, struct buffer *text);
void heap_yaml_put_record(const struct yaml_writer *writer, uint32_t function, struct buffer *text);
void heap_yaml_put_end(const struct heap_profile *profile, struct buffer *text);

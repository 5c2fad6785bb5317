// The parts of perf.data that describe its records: the header, the events' attributes and the feature sections.
// In pipe mode the last two come as records.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "formats/perf/trace.h"

enum { PERF_HEADER_SIZE = 104 };

struct perf_section {
    uint64_t offset, size;
};

struct perf_header {
    bool is_pipe;
    bool is_folder; // More records are in the files data.0, data.1, ... beside this one.
    uint64_t attribute_size;
    struct perf_section attributes, data; // The size of `data` is zero in pipe mode, and if the recorder was killed.
    uint64_t features;                    // The first 64 of them.
};

struct perf_attribute {
    uint32_t type;
    uint64_t config, sample_type, read_format, branch_sample_type;
    bool has_sample_ids; // Records other than samples end in a pid, a time and so on.
    const char *name;    // Null unless the file gives one.
};

struct perf_build_id {
    const char *path;
    struct bytes id;
};

// All zeros is an empty description.
struct perf_description {
    VECTOR(struct perf_attribute) attributes;
    MAP(uint64_t, uint32_t) attribute_of_id;
    bool layouts_differ; // Else any attribute describes every record.
    VECTOR(struct perf_build_id) build_ids;
    const char *architecture; // Null if unknown.
    bool has_aux_trace;
    struct arena texts;
};

// The bytes of a file around its records: those before them, and those from `tail_offset` on.
struct perf_surroundings {
    struct bytes head, tail;
    uint64_t tail_offset;
};

// Whether a file with this start is perf.data of any version or byte order.
bool perf_has_magic(struct bytes start);
bool perf_read_header(struct bytes start, struct perf_header *header, struct error *error);

bool perf_read_attributes(struct perf_description *description, const struct perf_header *header,
                          const struct perf_surroundings *file, struct error *error);
// False if some section that matters is cut off or damaged; the others are read all the same.
bool perf_read_features(struct perf_description *description, const struct perf_header *header,
                        const struct perf_surroundings *file);

// Whether the record is one of those that stand for the sections above in pipe mode.
bool perf_record_describes(uint32_t type);
bool perf_read_describing_record(struct perf_description *description, struct bytes record, struct error *error);

// Whether its samples hold each thread's last taken branches.
bool perf_attribute_has_branches(const struct perf_attribute *attribute);
// The event's name, kept in `texts`.
const char *perf_attribute_name(const struct perf_attribute *attribute, struct arena *texts);
// Fails, with the command that gives a usable trace, unless some event has branch records.
bool perf_check_has_branches(const struct perf_description *description, struct error *error);

void perf_description_free(struct perf_description *description);

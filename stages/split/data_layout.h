// Everything of a perf.data around its records: the header and the events before them, the feature sections after
// them, and the other files of a `perf record --threads` folder.
#pragma once

#include "formats/perf/data_header.h"
#include "stages/split/reading.h"

// All zeros is a layout not yet read.
struct data_layout {
    struct perf_header header;
    struct perf_description description;
    bool awaits_features; // In a stream, they can be read only after the records.
    bool lacks_features;  // They are cut off or damaged.
    bool is_cut;          // The records end before the header says they do.
    size_t shared_build_ids;
};

// Narrows the reading's source to the records, and adds the sources that a folder has.
bool data_layout_read(struct data_layout *layout, struct reading *reading, const char *path, struct error *error);
// Call it when the records of a stream have been read.
bool data_layout_read_late_features(struct data_layout *layout, struct reading *reading, struct error *error);
// Tells the reading's files of the build ids that are new in the description.
void data_layout_share_build_ids(struct data_layout *layout, struct reading *reading);

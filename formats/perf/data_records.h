// The records of perf.data. A function that takes a record takes a whole one, header included, and a description
// with at least one attribute.
#pragma once

#include <linux/perf_event.h>

#include "formats/perf/data_header.h"

// The types that perf adds to the kernel's.
enum {
    RECORD_ATTRIBUTE = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUX_TRACE_INFO = 70,
    RECORD_AUX_TRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum { PERF_RECORD_LONGEST = UINT16_MAX };

static inline struct perf_event_header perf_record_header(const uint8_t *record)
{
    struct perf_event_header header;
    memcpy(&header, record, sizeof header);
    return header;
}

// Whether it is from a virtual machine that the recording host runs.
static inline bool perf_misc_is_guest(uint16_t misc)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

// How many bytes after the record belong to it, although its size leaves them out.
uint64_t perf_record_payload_size(struct bytes record);

// The zstd data in a record of one of the two compressed types. It is overrun if the record is damaged.
struct cursor perf_record_compressed_data(struct bytes record);

// Where a sample's time is within its record, or 0 if it has none.
size_t perf_sample_time_offset(const struct perf_description *description, struct bytes record);
// Its offsets are from `base`, which lies at or before the record.
void perf_read_sample(const struct perf_description *description, struct bytes record, const uint8_t *base,
                      struct trace_sample *sample);

bool perf_record_is_event(uint32_t type);
// The event's text and build id point into the record. False if it is damaged.
bool perf_read_event(const struct perf_description *description, struct bytes record, struct trace_event *event);
// Whether samples and events all carry the time.
bool perf_records_are_timed(const struct perf_description *description);

// The number of samples that a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES reports.
uint64_t perf_record_lost_count(struct bytes record);

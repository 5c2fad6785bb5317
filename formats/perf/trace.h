// What perf.data and perf script text both hold: samples, and the events that change processes and their mappings.
#pragma once

#include "base/cursor.h"

enum {
    KERNEL_PID = -1, // perf reports the kernel's mappings under this pid.
    UNKNOWN_PID = -2,
    GUEST_PID = -3,          // For samples in a virtual machine.
    PERF_BUILD_ID_SIZE = 20, // perf keeps no more of a build id.
};

// Its branches and chain are unaligned 64-bit words, at offsets into some bytes that the reader names.
struct trace_sample {
    uint64_t address, time, weight;
    size_t branches_offset, chain_offset;
    uint32_t branch_count, chain_length;
    int32_t pid;
    uint8_t branch_size;  // Each branch starts with its source and its target.
    bool may_be_thread;   // `pid` may be a thread's id.
    bool has_frame_files; // The chain is followed by as many words: trace_path_hash of each frame's file, or 0.
    bool is_damaged;
};

enum trace_event_kind { EVENT_MAP, EVENT_FORK, EVENT_EXEC, EVENT_NAME, EVENT_EXIT };

struct trace_event {
    enum trace_event_kind kind;
    int32_t pid, tid, parent_pid;
    uint64_t time;
    uint64_t position; // How many samples come before it.
    uint64_t start, size, file_offset;
    bool is_executable;
    bool is_synthesized; // A fork that perf made up for a process that was already running.
    bool may_be_synthesized;
    const char *text; // The mapped path, or the process's name.
    struct bytes build_id;
};

static inline uint64_t trace_word(const uint8_t *words, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, words + index * sizeof word, sizeof word);
    return word;
}

// perf puts words such as PERF_CONTEXT_USER between the parts of a call chain.
static inline bool trace_frame_is_marker(uint64_t frame)
{
    const uint64_t lowest_marker = (uint64_t)-4095;
    return frame >= lowest_marker;
}

static inline bool trace_address_is_kernel(uint64_t address)
{
    return address > INT64_MAX;
}

// The name of the kernel's mapping, which may be followed by that of the symbol at its start.
#define KERNEL_MAPPING_NAME "[kernel.kallsyms]"

// What follows KERNEL_MAPPING_NAME, or null if the path is not the kernel's.
const char *trace_path_kernel_symbol(const char *path);
// Whether it is memory without a file of its own, such as that into which code is copied to get huge pages.
bool trace_path_is_anonymous(const char *path);
// Never 0.
uint64_t trace_path_hash(const char *path, size_t length);

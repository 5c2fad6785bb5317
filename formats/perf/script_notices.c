// The lines that --show-mmap-events, --show-task-events and --show-lost-events add, and perf's own warnings.
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/numbers.h"
#include "formats/perf/script_lines.h"

// NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): a number out of range is just another wrong number.

enum { LONGEST_NOTICE = 2 * PATH_MAX };

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// `<0123abcd>`
static struct bytes read_build_id(const char *text, struct arena *texts)
{
    uint8_t id[PERF_BUILD_ID_SIZE];
    size_t size = 0;
    if (*text++ != '<')
        return (struct bytes){0};
    for (uint64_t byte = 0; size < sizeof id && text[0] && script_scan_hex((char[]){text[0], text[1], 0}, &byte);
         text += 2) {
        if (!text[1])
            break;
        id[size++] = (uint8_t)byte;
    }
    return (struct bytes){arena_copy(texts, id, size), size};
}

// ` 42/42: [0x1000(0x2000) @ 0x1000 08:01 1234 0]: r-xp /srv/server`, with a build id or nothing for the inode.
static bool read_mapping(const char *text, struct trace_event *event, struct arena *texts)
{
    int length = 0;
    if (sscanf(text, " %" SCNd32 "/%" SCNd32 ": [%" SCNx64 "(%" SCNx64 ") @ %" SCNx64 " %n", &event->pid, &event->tid,
               &event->start, &event->size, &event->file_offset, &length) == EOF ||
        !length)
        return false;
    const char *protection = strstr(text + length, "]: ");
    if (!protection)
        return false;
    protection += strlen("]: ");
    size_t protection_length = strcspn(protection, " \t");
    const char *path = protection + protection_length + strspn(protection + protection_length, " \t");
    event->kind = EVENT_MAP;
    event->is_executable = memchr(protection, 'x', protection_length) != NULL;
    event->build_id = read_build_id(text + length, texts);
    event->text = arena_text(texts, path, strlen(path));
    return true;
}

// `: name:42/42` or ` exec: name:42/42`
static bool read_name(const char *text, struct trace_event *event, struct arena *texts)
{
    const char *name = strstr(text, ": ");
    const char *ids = strrchr(text, ':');
    if (!name || ids == name || sscanf(ids, ":%" SCNd32 "/%" SCNd32, &event->pid, &event->tid) != 2)
        return false;
    name += strlen(": ");
    event->kind = after_prefix(text, " exec") ? EVENT_EXEC : EVENT_NAME;
    event->text = arena_text(texts, name, (size_t)(ids - name));
    return true;
}

// `(43:43):(42:42)`
static bool read_task(const char *text, enum trace_event_kind kind, struct trace_event *event)
{
    event->kind = kind;
    return sscanf(text, "(%" SCNd32 ":%" SCNd32 "):(%" SCNd32, &event->pid, &event->tid, &event->parent_pid) == 3;
}

static enum script_notice read_record(const char *text, struct script_columns columns, struct script_block *block)
{
    struct trace_event event = {
        .position = block->samples.count,
        .is_synthesized = columns.is_time_zero,
        .may_be_synthesized = !columns.has_time,
        .text = "",
    };
    const char *rest = NULL;
    bool is_whole = false;
    uint64_t lost = 0;
    if ((rest = after_prefix(text, "MMAP2")) || (rest = after_prefix(text, "MMAP"))) {
        is_whole = read_mapping(rest, &event, &block->texts);
    } else if ((rest = after_prefix(text, "COMM"))) {
        is_whole = read_name(rest, &event, &block->texts);
    } else if ((rest = after_prefix(text, "FORK"))) {
        is_whole = read_task(rest, EVENT_FORK, &event);
    } else if ((rest = after_prefix(text, "EXIT"))) {
        is_whole = read_task(rest, EVENT_EXIT, &event);
    } else {
        if (sscanf(text, "LOST lost %" SCNu64, &lost) == 1)
            add_count(&block->lost_samples, lost);
        return NOTICE_READ;
    }
    if (is_whole)
        vector_push(&block->events, event);
    return is_whole ? NOTICE_READ : NOTICE_DAMAGED;
}

enum script_notice script_read_notice(const char *line, const char *end, struct script_block *block)
{
    const char *record = memmem(line, (size_t)(end - line), "PERF_RECORD_", strlen("PERF_RECORD_"));
    const char *start = record ? record + strlen("PERF_RECORD_") : after_prefix(line, "Processed ");
    if (!start)
        return NOTICE_NONE;
    while (end > start && script_is_blank(end[-1]))
        end--;
    char text[LONGEST_NOTICE];
    size_t length = (size_t)(end - start);
    if (length >= sizeof text)
        return NOTICE_DAMAGED;
    memcpy(text, start, length);
    text[length] = '\0';
    if (record)
        return read_record(text, script_read_columns(line, record, false), block);
    uint64_t lost = 0;
    if (sscanf(text, "%*u events and lost %" SCNu64, &lost) == 1)
        add_count(&block->lost_chunks, lost);
    return NOTICE_READ;
}

// NOLINTEND(bugprone-unchecked-string-to-number-conversion)

#include "recording.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum { RECORD_FINISHED_ROUND = 68, SAMPLES_PER_ROUND = 512, MISC_BUILD_ID_SIZE = 1 << 15 };
enum { FEATURE_BUILD_ID = 2, FEATURE_ARCH = 6, FEATURE_BRANCH_STACK = 15 };
enum { NEAR_TAKEN_BRANCHES = 0x20c4, FIRST_TIME = 1000000000, TIME_STEP = 1000 };

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8] __attribute__((nonstring));
    uint64_t size, attribute_size;
    struct section attributes, data, event_types;
    uint64_t features[4];
};

struct sample_id {
    uint32_t pid, tid;
    uint64_t time;
};

static void put(struct recording *recording, const void *bytes, size_t size)
{
    fwrite(bytes, size, 1, recording->data);
}

static struct sample_id next_id(struct recording *recording, uint32_t tid)
{
    recording->time += TIME_STEP;
    return (struct sample_id){recording->pid, tid, recording->time};
}

// `data_end` is 0 while the recording lasts.
static void write_header(struct recording *recording, uint64_t data_end)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_RAW,
        .size = PERF_ATTR_SIZE_VER7,
        .config = NEAR_TAKEN_BRANCHES,
        .sample_period = recording->period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_BRANCH_STACK | (recording->stacks ? PERF_SAMPLE_CALLCHAIN : 0),
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
        .exclude_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .precise_ip = 3,
        .sample_id_all = 1,
    };
    struct section no_ids = {0, 0};
    uint64_t attribute_size = attribute.size + sizeof no_ids;
    uint64_t data_start = sizeof(struct file_header) + attribute_size;
    struct file_header header = {
        .magic = "PERFILE2",
        .size = sizeof header,
        .attribute_size = attribute_size,
        .attributes = {sizeof header, attribute_size},
        .data = {data_start, data_end ? data_end - data_start : 0},
        .features = {1 << FEATURE_BUILD_ID | 1 << FEATURE_ARCH | 1 << FEATURE_BRANCH_STACK},
    };
    fseeko(recording->data, 0, SEEK_SET);
    put(recording, &header, sizeof header);
    put(recording, &attribute, attribute.size);
    put(recording, &no_ids, sizeof no_ids);
}

void recording_start(struct recording *recording)
{
    recording->time = FIRST_TIME;
    write_header(recording, 0);
}

// Writes a record made of a fixed part, a name padded to 8 bytes, and the sample id.
static void write_named_record(struct recording *recording, struct perf_event_header header, const void *fixed,
                               size_t fixed_size, const char *name)
{
    char padded[PATH_SIZE] = {0};
    snprintf(padded, sizeof padded, "%s", name);
    size_t name_size = (strlen(padded) + 8) & ~(size_t)7;
    struct sample_id id = next_id(recording, recording->pid);
    header.size = (uint16_t)(sizeof header + fixed_size + name_size + sizeof id);
    put(recording, &header, sizeof header);
    put(recording, fixed, fixed_size);
    put(recording, padded, name_size);
    put(recording, &id, sizeof id);
}

void recording_add_exec(struct recording *recording)
{
    struct perf_event_header header = {PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 0};
    uint32_t process_and_thread[] = {recording->pid, recording->pid};
    write_named_record(recording, header, process_and_thread, sizeof process_and_thread, "workload");
}

void recording_add_mapping(struct recording *recording, const struct mapping *mapping)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } event = {
        .pid = recording->pid,
        .tid = recording->pid,
        .start = mapping->start + recording->slide,
        .length = mapping->end - mapping->start,
        .offset = mapping->offset,
        .major = 8,
        .minor = 1,
        .inode = mapping->inode,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
    };
    struct perf_event_header header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0};
    write_named_record(recording, header, &event, sizeof event, mapping->path);
    if (recording->text)
        fprintf(recording->text,
                "PERF_RECORD_MMAP2 %u/%u: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64 " 08:01 %" PRIu64 " 0]: r-xp %s\n",
                event.pid, event.tid, event.start, event.length, event.offset, event.inode, mapping->path);
}

static void print_sample(FILE *text, const struct sample *sample, bool stacks)
{
    if (stacks) {
        fprintf(text, "\n\t%16" PRIx64 "\n", sample->ip);
        for (uint64_t i = 0; i < sample->caller_count; i++)
            fprintf(text, "\t%16" PRIx64 "\n", sample->callers[i]);
    } else {
        fprintf(text, " %16" PRIx64, sample->ip);
    }
    for (uint64_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch_entry *branch = &sample->branches[i];
        fprintf(text, " 0x%llx/0x%llx/P/-/-/%u/ ", branch->from, branch->to, (unsigned)branch->cycles);
    }
    fputc('\n', text);
}

void recording_add_sample(struct recording *recording, const struct sample *sample)
{
    struct {
        struct perf_event_header header;
        uint64_t ip;
        struct sample_id id;
        uint64_t period;
    } fixed = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP, 0},
               sample->ip,
               next_id(recording, sample->tid),
               recording->period};
    uint64_t chain_start[] = {sample->caller_count + 2, (uint64_t)PERF_CONTEXT_USER, sample->ip};
    size_t callers_size = sample->caller_count * sizeof *sample->callers;
    size_t chain_size = recording->stacks ? sizeof chain_start + callers_size : 0;
    size_t branches_size = sample->branch_count * sizeof *sample->branches;
    fixed.header.size = (uint16_t)(sizeof fixed + chain_size + sizeof sample->branch_count + branches_size);

    put(recording, &fixed, sizeof fixed);
    if (recording->stacks) {
        put(recording, chain_start, sizeof chain_start);
        put(recording, sample->callers, callers_size);
    }
    put(recording, &sample->branch_count, sizeof sample->branch_count);
    put(recording, sample->branches, branches_size);
    if (recording->text)
        print_sample(recording->text, sample, recording->stacks);

    if (++recording->samples % SAMPLES_PER_ROUND == 0) {
        struct perf_event_header round = {RECORD_FINISHED_ROUND, 0, sizeof round};
        put(recording, &round, sizeof round);
    }
}

// Returns the number of bytes written.
static uint64_t write_build_id(struct recording *recording, const struct mapping *mapping)
{
    struct {
        struct perf_event_header header;
        int32_t pid;
        uint8_t id[BUILD_ID_SIZE], id_size, unused[3];
        char path[PATH_SIZE];
    } entry = {
        .header = {0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE, sizeof entry},
        .pid = -1,
        .id_size = mapping->build_id_size,
    };
    if (entry.id_size == 0)
        return 0;
    memcpy(entry.id, mapping->build_id, sizeof entry.id);
    memcpy(entry.path, mapping->path, sizeof entry.path);
    put(recording, &entry, sizeof entry);
    return sizeof entry;
}

static void write_features(struct recording *recording, const struct mappings *mappings, uint64_t data_end)
{
    struct {
        struct section build_ids, architecture, branch_stack;
    } table = {.build_ids = {data_end + sizeof table, 0}};
    put(recording, &table, sizeof table);
    for (size_t i = 0; i < mappings->count; i++)
        table.build_ids.size += write_build_id(recording, &mappings->items[i]);

    struct {
        uint32_t size;
        char name[64];
    } architecture = {.size = sizeof architecture.name};
    snprintf(architecture.name, sizeof architecture.name, "%s", recording->architecture);
    put(recording, &architecture, sizeof architecture);

    table.architecture = (struct section){table.build_ids.offset + table.build_ids.size, sizeof architecture};
    table.branch_stack = (struct section){table.architecture.offset + sizeof architecture, 0};
    fseeko(recording->data, (off_t)data_end, SEEK_SET);
    put(recording, &table, sizeof table);
}

static bool close_file(FILE *file)
{
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

bool recording_finish(struct recording *recording, const struct mappings *mappings)
{
    uint64_t data_end = (uint64_t)ftello(recording->data);
    write_features(recording, mappings, data_end);
    write_header(recording, data_end);
    bool written = close_file(recording->data);
    recording->data = NULL;
    return (!recording->text || close_file(recording->text)) && written;
}

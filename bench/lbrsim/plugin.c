// A QEMU user-mode plugin that stands in for branch-record hardware.
//
// It follows a real execution of an x86-64 or AArch64 program, keeps the last taken branches and a
// shadow call stack, and writes the perf.data that
// `perf record -b [-g] -c PERIOD -e br_inst_retired.near_taken:uppp` would.
// Threads are recorded; forked children are not. A program that ends in a signal or an exec leaves
// the file as a killed recorder would. On AArch64, frames that an exception skips stay in the chain
// until a caller returns.
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exit_kind.h"
#include "mappings.h"
#include "qemu_plugin.h"
#include "recording.h"

int qemu_plugin_version = 1;

enum { MAX_STACK = 1 << 16, MAX_CYCLES = 23 };

struct block {
    uint64_t start, last, end, instructions;
    enum exit_kind exit;
};

struct thread {
    const struct block *previous;
    struct {
        uint64_t from, to;
    } ring[MAX_BRANCHES];
    uint64_t taken, next_sample, random;
    uint64_t return_addresses[MAX_STACK], return_slots[MAX_STACK];
    uint32_t depth, tid;
};

// QEMU's callbacks have no common context, so the plugin's state is static.
static uint64_t max_samples = UINT64_MAX, seed = 1, max_branches = MAX_BRANCHES;
static bool is_aarch64, counts_instructions;
static _Atomic uint64_t instructions;
static atomic_uint thread_count;
static _Thread_local struct thread *self;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // Guards the two below.
static struct recording recording = {.period = 2003, .pid = 4242};
static struct mappings mappings;

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static void finish(void)
{
    if (!recording_finish(&recording, &mappings)) {
        perror("lbrsim: writing the recording");
        _exit(1);
    }
    fprintf(stderr, "lbrsim: %" PRIu64 " samples\n", recording.samples);
    if (counts_instructions)
        fprintf(stderr, "lbrsim: %" PRIu64 " instructions\n", (uint64_t)instructions);
}

static void fill_sample(const struct thread *thread, uint64_t ip, struct sample *sample)
{
    sample->ip = ip + recording.slide;
    sample->tid = thread->tid;
    sample->caller_count = thread->depth < MAX_CALLERS ? thread->depth : MAX_CALLERS;
    for (uint64_t i = 0; i < sample->caller_count; i++)
        sample->callers[i] = thread->return_addresses[thread->depth - 1 - i] + recording.slide;
    sample->branch_count = thread->taken < max_branches ? thread->taken : max_branches;
    for (uint64_t i = 0; i < sample->branch_count; i++) {
        uint64_t slot = (thread->taken - 1 - i) % MAX_BRANCHES;
        sample->branches[i] = (struct perf_branch_entry){
            .from = thread->ring[slot].from + recording.slide,
            .to = thread->ring[slot].to + recording.slide,
            .predicted = 1,
            .cycles = (uint16_t)(1 + ((thread->random >> (i + 1)) % MAX_CYCLES)), // Made up.
        };
    }
}

static void take_sample(struct thread *thread, uint64_t ip)
{
    // The period varies by an eighth either way, so that samples do not lock onto a loop.
    thread->random = (thread->random * 6364136223846793005U) + 1442695040888963407U;
    uint64_t jitter = (thread->random >> 33) % (recording.period / 4 + 1);
    thread->next_sample = thread->taken + recording.period - (recording.period / 8) + jitter;

    struct sample sample;
    fill_sample(thread, ip, &sample);
    pthread_mutex_lock(&lock);
    if (recording.data) {
        recording_add_sample(&recording, &sample);
        if (recording.samples == max_samples) {
            finish();
            _exit(0);
        }
    }
    pthread_mutex_unlock(&lock);
}

static struct thread *current_thread(void)
{
    if (!self) {
        self = allocate(sizeof *self);
        self->tid = recording.pid + thread_count++;
        self->random = seed + self->tid;
        self->next_sample = recording.period;
    }
    return self;
}

// A return may skip frames that longjmp or an exception left behind.
static void return_to(struct thread *thread, uint64_t address)
{
    for (uint32_t i = thread->depth; i > 0; i--) {
        if (thread->return_addresses[i - 1] == address) {
            thread->depth = i - 1;
            return;
        }
    }
}

static void enter_block(unsigned cpu, void *data)
{
    (void)cpu;
    const struct block *block = data;
    if (counts_instructions)
        instructions += block->instructions;
    struct thread *thread = current_thread();
    const struct block *from = thread->previous;
    thread->previous = block;
    if (!from || from->exit == FALLS_THROUGH || (from->exit == CONDITIONAL && from->end == block->start))
        return;
    thread->ring[thread->taken % MAX_BRANCHES].from = from->last;
    thread->ring[thread->taken % MAX_BRANCHES].to = block->start;
    if (from->exit == CALL && thread->depth < MAX_STACK)
        thread->return_addresses[thread->depth++] = from->end;
    if (from->exit == RETURN)
        return_to(thread, block->start);
    if (++thread->taken >= thread->next_sample)
        take_sample(thread, block->start);
}

// An x86 call stores its return address: frames at or below that slot were left by an exception or
// a longjmp.
static void call_accesses_memory(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)cpu;
    (void)data;
    if (!qemu_plugin_mem_is_store(access))
        return;
    struct thread *thread = current_thread();
    while (thread->depth > 0 && thread->return_slots[thread->depth - 1] <= address)
        thread->depth--;
    if (thread->depth < MAX_STACK)
        thread->return_slots[thread->depth] = address;
}

static void report_mapping(uint64_t address, uintptr_t host_offset)
{
    const struct mapping *mapping = mappings_discover(&mappings, address, address + host_offset);
    if (mapping)
        recording_add_mapping(&recording, mapping);
}

static enum exit_kind exit_kind_of(const struct qemu_instruction *instruction)
{
    const uint8_t *bytes = qemu_plugin_insn_data(instruction);
    size_t size = qemu_plugin_insn_size(instruction);
    if (size == 0)
        return FALLS_THROUGH;
    return is_aarch64 ? exit_kind_aarch64(bytes) : exit_kind_x86(bytes, size);
}

static void translate_block(plugin_id id, struct qemu_block *translated)
{
    (void)id;
    const struct qemu_instruction *first = qemu_plugin_tb_get_insn(translated, 0);
    struct qemu_instruction *last = qemu_plugin_tb_get_insn(translated, qemu_plugin_tb_n_insns(translated) - 1);
    struct block *block = allocate(sizeof *block); // QEMU holds it until the process ends.
    block->start = qemu_plugin_insn_vaddr(first);
    block->last = qemu_plugin_insn_vaddr(last);
    block->end = block->last + qemu_plugin_insn_size(last);
    block->instructions = qemu_plugin_tb_n_insns(translated);
    block->exit = exit_kind_of(last);

    uintptr_t host_offset = (uintptr_t)qemu_plugin_insn_haddr(first) - block->start;
    pthread_mutex_lock(&lock);
    if (recording.data) {
        // The kernel reports the program before its loader, although the loader runs first.
        if (mappings.count == 0)
            report_mapping(qemu_plugin_start_code(), host_offset);
        report_mapping(block->start, host_offset);
    }
    pthread_mutex_unlock(&lock);

    qemu_plugin_register_vcpu_tb_exec_cb(translated, enter_block, QEMU_NO_REGISTERS, block);
    if (recording.stacks && !is_aarch64 && block->exit == CALL)
        qemu_plugin_register_vcpu_mem_cb(last, call_accesses_memory, QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES, NULL);
}

static void program_exits(plugin_id id, void *data)
{
    (void)id;
    (void)data;
    pthread_mutex_lock(&lock);
    if (recording.data)
        finish();
    pthread_mutex_unlock(&lock);
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    fflush(NULL);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    recording.data = NULL;
    pthread_mutex_unlock(&lock);
}

static bool has_key(const char *option, const char *key)
{
    return strncmp(option, key, strlen(key)) == 0;
}

static bool set_number(const char *option)
{
    const char *equals = strchr(option, '=');
    uint64_t number = equals ? strtoull(equals + 1, NULL, 0) : 0;
    if (has_key(option, "period=") && number > 0)
        recording.period = number;
    else if (has_key(option, "samples=") && number > 0)
        max_samples = number;
    else if (has_key(option, "depth=") && number <= MAX_BRANCHES)
        max_branches = number;
    else if (has_key(option, "stacks="))
        recording.stacks = number != 0;
    else if (has_key(option, "count="))
        counts_instructions = number != 0;
    else if (has_key(option, "slide="))
        recording.slide = number;
    else if (has_key(option, "seed="))
        seed = number;
    else if (has_key(option, "pid="))
        recording.pid = (uint32_t)number;
    else
        return false;
    return true;
}

static bool open_output(const char *path, FILE **file)
{
    *file = fopen(path, "we");
    if (!*file)
        perror(path);
    return *file != NULL;
}

int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv)
{
    const char *data_path = "perf.data";
    const char *text_path = NULL;
    for (int i = 0; i < argc; i++) {
        if (has_key(argv[i], "out=")) {
            data_path = argv[i] + strlen("out=");
        } else if (has_key(argv[i], "text=")) {
            text_path = argv[i] + strlen("text=");
        } else if (!set_number(argv[i])) {
            fprintf(stderr, "lbrsim: bad option %s\n", argv[i]);
            return -1;
        }
    }
    if (!open_output(data_path, &recording.data) || (text_path && !open_output(text_path, &recording.text)))
        return -1;
    is_aarch64 = strcmp(info->target_name, "aarch64") == 0;
    recording.architecture = is_aarch64 ? "aarch64" : "x86_64";
    recording_start(&recording);
    recording_add_exec(&recording);

    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
    qemu_plugin_register_atexit_cb(id, program_exits, NULL);
    return 0;
}

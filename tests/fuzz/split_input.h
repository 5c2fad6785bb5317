// Runs the split stage over some bytes, with chunks of two sizes, which must give the same samples.
// The wanted binary is the fuzz target itself, under the name `program`.
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "stages/split/split.h"

struct outcome {
    uint64_t is_read, samples, delivered, fingerprint;
};

static void take_samples(void *context, int thread, const struct sample_batch *batch)
{
    (void)thread;
    for (const struct sample *sample = batch->samples; sample < batch->samples + batch->sample_count; sample++) {
        uint64_t hash = mix_bits(sample->address) + sample->weight;
        for (size_t i = 0; i < sample->branch_count; i++)
            hash = mix_bits(mix_bits(hash + sample->branches[i].from) + sample->branches[i].to);
        for (size_t i = 0; i < sample->chain_length; i++)
            hash = mix_bits(hash + sample->chain[i]);
        ((struct outcome *)context)->fingerprint += hash;
    }
}

static void check_summary(void *context, size_t trace, struct trace_summary *summary)
{
    (void)trace;
    struct outcome *outcome = context;
    outcome->samples = summary->samples;
    uint64_t sum = outcome->delivered = summary->delivered;
    for (size_t i = 0; i < SPLIT_DROP_COUNT; i++)
        add_count(&sum, summary->dropped[i]);
    if (sum != summary->samples)
        abort();
    struct error cause;
    trace_summary_explain_nothing(summary, &cause);
}

static const struct wanted *own_program(void)
{
    static struct name_pool *names;
    static struct program *program;
    static struct wanted *wanted;
    if (wanted)
        return wanted;
    struct error error;
    names = name_pool_create();
    program = program_open(&(struct program_options){.path = "/proc/self/exe", .threads = 1}, names, &error);
    if (!program)
        abort();
    wanted = wanted_create(&program, 1, &(struct wanted_options){(const char *[]){"program"}, 1, false, true});
    return wanted;
}

static struct outcome split_file(const char *path, size_t chunk_size, bool addresses_only)
{
    struct outcome outcome = {0};
    struct error error;
    struct split_options options = {.threads = 1, .addresses_only = addresses_only, .chunk_size = chunk_size};
    outcome.is_read = split_traces(&(struct split_input){.path = path}, 1, own_program(), &options,
                                   &(struct sample_sink){take_samples, check_summary, &outcome}, &error);
    return outcome.is_read ? outcome : (struct outcome){0};
}

// Returns whether both sizes gave the same samples.
static bool split_twice(const uint8_t *data, size_t size)
{
    enum { SMALL_CHUNK = 300, LARGE_CHUNK = 1 << 14, LONGEST_PATH = 32 };
    int descriptor = memfd_create("trace", 0);
    if (write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    bool addresses_only = size % 5 == 0;
    struct outcome whole = split_file(path, LARGE_CHUNK, addresses_only);
    struct outcome in_pieces = split_file(path, SMALL_CHUNK, addresses_only);
    close(descriptor);
    return memcmp(&whole, &in_pieces, sizeof whole) == 0;
}

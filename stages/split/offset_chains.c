#include "stages/split/offset_chains.h"

#include "stages/split/processes/trace_files.h"

// A sample is taken soon after its newest branch, and within a few branches even where the recorder lags.
enum { LONGEST_STRAIGHT_RUN = 1 << 12, NEWEST_BRANCHES = 4 };

static uint64_t printed_frame(struct printed_chain printed, size_t index)
{
    return trace_word(printed.base + printed.sample->chain_offset, index);
}

static bool follows_branches(struct printed_chain printed, uint64_t address, size_t branch_count)
{
    const struct trace_sample *sample = printed.sample;
    for (size_t i = 0; i < MIN(branch_count, sample->branch_count); i++)
        if (address - trace_word(printed.base + sample->branches_offset + i * sample->branch_size, 1) <
            LONGEST_STRAIGHT_RUN)
            return true;
    return false;
}

// Whether the newest branch in user code left execution within the mapping.
static bool ends_inside(struct printed_chain printed)
{
    const struct trace_sample *sample = printed.sample;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const uint8_t *branch = printed.base + sample->branches_offset + i * sample->branch_size;
        for (size_t end = 2; end-- > 0;)
            if (!trace_address_is_kernel(trace_word(branch, end)))
                return mapping_holds(printed.mapping, trace_word(branch, end));
    }
    return true;
}

// Lets the frames vote: under the right reading, they follow calls.
static bool has_offsets(struct evidence *evidence, struct printed_chain printed, const uint64_t *frames, size_t leaf,
                        size_t length)
{
    uint32_t binary = printed.mapping->binary;
    const struct program_facts *facts = program_facts(wanted_program(evidence->wanted, binary));
    uint64_t leaf_address = code_address_at_offset(facts, printed_frame(printed, leaf));
    if (leaf_address != ADDRESS_OUTSIDE && frames[leaf] == ADDRESS_OUTSIDE)
        return true;
    int votes = 0;
    for (size_t i = leaf + 1; i < length; i++) {
        uint64_t address = code_address_at_offset(facts, printed_frame(printed, i));
        votes += evidence_is_caller(evidence, binary, address, ADDRESS_OUTSIDE);
        votes -= evidence_is_caller(evidence, binary, frames[i], ADDRESS_OUTSIDE);
    }
    return votes > 0;
}

void mend_offset_chain(struct evidence *evidence, struct printed_chain printed, uint64_t *frames, size_t length)
{
    size_t leaf = 0;
    while (leaf < length && trace_address_is_kernel(printed_frame(printed, leaf)))
        leaf++;
    if (leaf == length || length != printed.sample->chain_length || trace_address_is_kernel(printed.mapping->start) ||
        follows_branches(printed, printed_frame(printed, leaf), NEWEST_BRANCHES) ||
        !has_offsets(evidence, printed, frames, leaf, length))
        return;
    uint32_t binary = printed.mapping->binary;
    const struct program_facts *facts = program_facts(wanted_program(evidence->wanted, binary));
    for (size_t i = leaf; i < length; i++) {
        uint64_t address = code_address_at_offset(facts, printed_frame(printed, i));
        uint64_t file = printed.sample->has_frame_files ? printed_frame(printed, length + i) : 0;
        bool is_inside = false;
        if (file && !printed.mapping->file->is_assumed)
            is_inside = file == printed.mapping->file->path_hash;
        else if (i == leaf)
            is_inside = ends_inside(printed);
        else // The leaf's own caller is missing if the leaf has no frame yet.
            is_inside = evidence_is_caller(evidence, binary, address, i == leaf + 1 ? ADDRESS_OUTSIDE : frames[i - 1]);
        frames[i] = is_inside ? address : ADDRESS_OUTSIDE;
    }
}

uint64_t offset_chain_leaf(const struct wanted *wanted, const struct trace_sample *sample, const uint8_t *base,
                           const struct mapping *mapping)
{
    if (!mapping || mapping_holds(mapping, sample->address))
        return sample->address;
    struct printed_chain printed = {sample, base, mapping};
    uint64_t address = code_address_at_offset(program_facts(wanted_program(wanted, mapping->binary)), sample->address);
    bool is_inside = sample->has_frame_files ? printed_frame(printed, sample->chain_length) == mapping->file->path_hash
                                             : sample->branch_count && ends_inside(printed);
    return is_inside && address != ADDRESS_OUTSIDE ? address - mapping->bias : sample->address;
}

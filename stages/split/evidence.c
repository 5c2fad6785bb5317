#include "stages/split/evidence.h"

#include "base/numbers.h"
#include "stages/program/code.h"
#include "stages/program/functions.h"

enum verdict { VERDICT_NO, VERDICT_NEITHER, VERDICT_YES };

enum { VERDICT_LIMIT = 4, ANSWERS = 1 << 14, BINARY_SHIFT = 44 };

// In other code, about one branch in 300 looks right by chance.
enum { ENOUGH_FITS = 2, ENOUGH_MISFITS = 6 };

// Such as the PLT, which is not decoded.
static bool is_between_code(struct program *program, uint64_t address)
{
    const struct instruction *before = code_before(program, address);
    return !before || before->address + before->size <= address;
}

static enum verdict judge_target(struct program *program, uint64_t address)
{
    return code_at(program, address) || is_between_code(program, address) ? VERDICT_NEITHER : VERDICT_NO;
}

static enum verdict judge_branch(struct program *program, uint64_t from, uint64_t to)
{
    if (from == ADDRESS_OUTSIDE)
        return judge_target(program, to);
    const struct instruction *source = code_at(program, from);
    // An interrupt leaves from any instruction.
    if (!source || (to == ADDRESS_OUTSIDE && source->kind == INSTRUCTION_PLAIN))
        return judge_target(program, from);
    if (to == ADDRESS_OUTSIDE)
        return VERDICT_NEITHER;
    if (source->is_direct)
        return instruction_target(source) == to ? VERDICT_YES : VERDICT_NO;
    if (source->kind == INSTRUCTION_PLAIN)
        return VERDICT_NO;
    return code_at(program, to) ? VERDICT_YES : judge_target(program, to);
}

// An answer is the hash of its question, with the verdict in the lowest bits. A new one replaces whatever was there.
static inline enum verdict ask(struct evidence *evidence, uint64_t **answers, uint32_t binary, uint64_t first,
                               uint64_t second, enum verdict (*judge)(struct program *, uint64_t, uint64_t))
{
    if (!*answers)
        *answers = allocate_zeroed(uint64_t, ANSWERS);
    uint64_t hash = mix_bits(mix_bits(first ^ (uint64_t)binary << BINARY_SHIFT) + second);
    uint64_t *answer = &(*answers)[hash / VERDICT_LIMIT % ANSWERS];
    if ((*answer ^ hash) >= VERDICT_LIMIT)
        *answer = hash - hash % VERDICT_LIMIT + judge(wanted_program(evidence->wanted, binary), first, second);
    return (enum verdict)(*answer % VERDICT_LIMIT);
}

static inline enum verdict verdict_on(struct evidence *evidence, uint32_t binary, struct branch branch)
{
    return ask(evidence, &evidence->branches, binary, branch.from, branch.to, judge_branch);
}

bool evidence_sample_fits(struct evidence *evidence, uint32_t binary, const struct sample *sample)
{
    if (!sample->branch_count)
        return verdict_on(evidence, binary, (struct branch){ADDRESS_OUTSIDE, sample->address}) != VERDICT_NO;
    unsigned fits = 0;
    unsigned misfits = 0;
    for (size_t i = 0; i < sample->branch_count && misfits < ENOUGH_MISFITS; i++) {
        enum verdict verdict = verdict_on(evidence, binary, sample->branches[i]);
        fits += verdict == VERDICT_YES;
        misfits += verdict == VERDICT_NO;
        if (fits >= ENOUGH_FITS + misfits)
            return true;
    }
    return misfits <= fits;
}

// Whether the function may end in a tail call, after which its caller stands above another function.
static bool may_jump_away(struct program *program, const struct function *function)
{
    enum { MOST_INSTRUCTIONS = 2000 };
    size_t seen = 0;
    for (size_t i = 0; i < function->range_count; i++) {
        struct code_walk walk = code_walk_over(program, function->ranges[i]->start, function->ranges[i]->end - 1);
        for (const struct instruction *at; (at = code_walk_next(&walk));) {
            if (++seen > MOST_INSTRUCTIONS || at->kind == INSTRUCTION_INDIRECT_JUMP)
                return true;
            if (at->is_direct && at->kind != INSTRUCTION_CALL &&
                function_at(program, instruction_target(at)) != function)
                return true;
        }
    }
    return false;
}

static enum verdict judge_caller(struct program *program, uint64_t frame, uint64_t inner)
{
    const struct instruction *call = code_before(program, frame);
    if (!call || call->kind != INSTRUCTION_CALL || call->address + call->size != frame)
        return VERDICT_NO;
    const struct function *callee =
        inner != ADDRESS_OUTSIDE && call->is_direct ? function_at(program, instruction_target(call)) : NULL;
    bool can_reach = !callee || callee == function_at(program, inner - 1) || may_jump_away(program, callee);
    return can_reach ? VERDICT_YES : VERDICT_NO;
}

bool evidence_is_caller(struct evidence *evidence, uint32_t binary, uint64_t frame, uint64_t inner)
{
    return frame != ADDRESS_OUTSIDE &&
           ask(evidence, &evidence->frames, binary, frame, inner, judge_caller) == VERDICT_YES;
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->branches);
    free(evidence->frames);
}

#include "stages/split/evidence.h"

#include "stages/program/code.h"
#include "stages/program/functions.h"

// Zero is "not yet judged".
enum verdict { VERDICT_NO = 1, VERDICT_NEITHER, VERDICT_YES };

// In other code, about one branch in 300 looks right by chance.
enum { ENOUGH_FITS = 2, ENOUGH_MISFITS = 6, MOST_ANSWERS = 1 << 18 };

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

static enum verdict judge_branch(struct program *program, struct branch branch)
{
    if (branch.from == ADDRESS_OUTSIDE)
        return judge_target(program, branch.to);
    const struct instruction *source = code_at(program, branch.from);
    // An interrupt leaves from any instruction.
    if (!source || (branch.to == ADDRESS_OUTSIDE && source->kind == INSTRUCTION_PLAIN))
        return judge_target(program, branch.from);
    if (branch.to == ADDRESS_OUTSIDE)
        return VERDICT_NEITHER;
    if (source->is_direct)
        return instruction_target(source) == branch.to ? VERDICT_YES : VERDICT_NO;
    if (source->kind == INSTRUCTION_PLAIN)
        return VERDICT_NO;
    return code_at(program, branch.to) ? VERDICT_YES : judge_target(program, branch.to);
}

static enum verdict verdict_on(struct evidence *evidence, uint32_t binary, struct branch branch)
{
    if (evidence->branches.count > MOST_ANSWERS)
        map_clear(&evidence->branches);
    struct question key = {branch.from, branch.to, binary};
    int *verdict = map_value(&evidence->branches, &key);
    if (!*verdict)
        *verdict = (int)judge_branch(wanted_program(evidence->wanted, binary), branch);
    return (enum verdict) * verdict;
}

bool evidence_sample_fits(struct evidence *evidence, uint32_t binary, const struct sample *sample)
{
    if (!sample->branch_count)
        return verdict_on(evidence, binary, (struct branch){ADDRESS_OUTSIDE, sample->address}) != VERDICT_NO;
    unsigned fits = 0;
    unsigned misfits = 0;
    for (size_t i = 0; i < sample->branch_count && misfits < ENOUGH_MISFITS; i++) {
        struct branch branch = sample->branches[i];
        if (branch.from == ADDRESS_OUTSIDE && branch.to == ADDRESS_OUTSIDE)
            continue;
        enum verdict verdict = verdict_on(evidence, binary, branch);
        fits += verdict == VERDICT_YES;
        misfits += verdict == VERDICT_NO;
        if (fits >= ENOUGH_FITS + misfits)
            return true;
    }
    return misfits <= fits;
}

static const struct function *function_at(struct program *program, uint64_t address)
{
    const struct function_range *range = function_range_at(program, address);
    return range ? range->function : NULL;
}

// Whether the function may end in a tail call, after which its caller stands above another function.
static bool may_jump_away(struct program *program, const struct function *function)
{
    enum { MOST_INSTRUCTIONS = 2000 };
    size_t seen = 0;
    for (size_t i = 0; i < function->range_count; i++) {
        const struct function_range *range = function->ranges[i];
        struct instruction_run run = code_run_from(program, range->start);
        for (const struct instruction *at = run.items; at < run.items + run.count && at->address < range->end; at++) {
            if (++seen > MOST_INSTRUCTIONS || at->kind == INSTRUCTION_INDIRECT_JUMP)
                return true;
            if (at->is_direct && at->kind != INSTRUCTION_CALL &&
                function_at(program, instruction_target(at)) != function)
                return true;
        }
    }
    return false;
}

static bool judge_caller(struct program *program, uint64_t frame, uint64_t inner)
{
    const struct instruction *call = code_before(program, frame);
    if (!call || call->kind != INSTRUCTION_CALL || call->address + call->size != frame)
        return false;
    const struct function *callee =
        inner != ADDRESS_OUTSIDE && call->is_direct ? function_at(program, instruction_target(call)) : NULL;
    return !callee || callee == function_at(program, inner - 1) || may_jump_away(program, callee);
}

bool evidence_is_caller(struct evidence *evidence, uint32_t binary, uint64_t frame, uint64_t inner)
{
    if (frame == ADDRESS_OUTSIDE)
        return false;
    if (evidence->returns.count > MOST_ANSWERS)
        map_clear(&evidence->returns);
    struct question key = {frame, inner, binary};
    int *verdict = map_value(&evidence->returns, &key);
    if (!*verdict)
        *verdict = judge_caller(wanted_program(evidence->wanted, binary), frame, inner) ? VERDICT_YES : VERDICT_NO;
    return *verdict == VERDICT_YES;
}

void evidence_free(struct evidence *evidence)
{
    map_free(&evidence->branches);
    map_free(&evidence->returns);
}

"""From samples to ranges and branches under call stacks: as llvm-profgen, on damaged traces too."""
import random
from dataclasses import replace

import pytest
from support import (AARCH64, LINES, PROBES, account, assert_same_text, build, generate, oracle,
                     profgen, record, saved)
from support.counts import OUTSIDE, count, fixed_program, read_counts
from support.perf_data import Run, Sample, script_text

UNFOLDED = ("--skip-symbolization", "--compress-recursion=0")
KERNEL = 0xffffffff81000000
LIBRARY = 0x7f0000001000


@pytest.mark.parametrize("source, flags, stacks", [
    ("calls.c", LINES, False),
    ("calls.c", PROBES, True),
    ("calls.c", LINES, True),
    ("calls.c", PROBES + AARCH64, True),
    ("shapes.cpp", PROBES, True),
], ids=["flat", "probes", "lines", "aarch64", "c++"])
def test_unsymbolized_counts_equal_the_oracle(source, flags, stacks):
    trace = record(build(source, *flags), stacks=stacks)
    expected = oracle(trace, *UNFOLDED).text
    assert expected.count("->") > 50
    for path in trace.data, trace.script:
        assert_same_text(generate(trace.program, path, *UNFOLDED), expected)


def drop_branch(chance, sample, other):
    del sample.branches[chance.randrange(len(sample.branches))]


def double_branch(chance, sample, other):
    at = chance.randrange(len(sample.branches))
    sample.branches.insert(at, sample.branches[at])


def interrupt(chance, sample, other):
    """Into the kernel and back, of which the hardware may have recorded either half."""
    at = chance.randrange(1, len(sample.branches))
    address = chance.choice([sample.branches[at][1], sample.branches[at - 1][0]])
    path = [(KERNEL + 0x80, address), (KERNEL + 0x10, KERNEL + 0x40), (address, KERNEL)]
    sample.branches[at:at] = chance.choice([path, path[:2], path[1:]])


def cut_chain(chance, sample, other):
    del sample.chain[chance.randint(1, len(sample.chain)):]


def lose_frame(chance, sample, other):
    at = chance.randint(1, len(sample.chain))
    del sample.chain[at:at + 1]


def garble_frame(chance, sample, other):
    """As in code without frame pointers."""
    at = chance.randint(1, len(sample.chain))
    sample.chain.insert(at, chance.choice([other.branches[0][0], LIBRARY, sample.chain[-1] + 1]))


def put_out_of_step(chance, sample, other):
    if chance.random() < 0.5:
        sample.chain[:] = other.chain
    else:
        del sample.branches[:chance.randrange(len(sample.branches) - 1)]


def shorten(chance, sample, other):
    del sample.branches[2:]


HARMS = [drop_branch, double_branch, interrupt, cut_chain, lose_frame, garble_frame,
         put_out_of_step, shorten]


def damaged(trace, seed):
    """The trace's text. The first sample, which tells llvm-profgen the kind, stays as it is."""
    records, chance = Run.of(trace), random.Random(seed)
    samples = [Sample.under(list(sample.chain or [sample.address]), list(sample.branches))
               for sample in records.samples]
    for sample in samples[1:]:
        for harm in chance.sample(HARMS, chance.randrange(3)):
            if len(sample.branches) > 2:
                harm(chance, sample, chance.choice(samples))
    if not records.samples[0].chain:
        samples = [replace(sample, chain=()) for sample in samples]
    return script_text(records.mappings + samples)


@pytest.mark.parametrize("flags, stacks, seed", [
    (LINES, False, 1), (PROBES, False, 2), (PROBES, True, 3), (PROBES, True, 4), (LINES, True, 5),
    (PROBES + AARCH64, True, 6),
])
def test_damaged_traces_equal_the_oracle(flags, stacks, seed, tmp_path):
    trace = record(build("calls.c", *flags), stacks=stacks)
    path = saved(tmp_path / "damaged", damaged(trace, seed))
    assert count(trace.program, path) != count(trace.program, trace.script)
    for options in UNFOLDED, ():
        expected = profgen(trace.program, "--perfscript", path, "--format=text", *options).text
        assert_same_text(generate(trace.program, path, *options), expected)


def counts_of(samples, tmp_path):
    path = saved(tmp_path / "script", script_text(samples))
    return read_counts(count(fixed_program(), path))


def test_a_callback_starts_a_context_of_its_own(tmp_path):
    # outer calls a library, which calls inner, and both return.
    branches = [(LIBRARY + 9, 0x1002e), (0x1004e, LIBRARY + 5), (LIBRARY, 0x10040),
                (0x1002c, LIBRARY - 16), (0x1004e, 0x10029)]
    counts = counts_of([Sample.under([0x1002f, 0x10009], branches)], tmp_path)
    empty, in_outer = ("chain",), ("chain", 0x10004)
    assert counts.ranges == {(empty, 0x10040, 0x1004e): 1, (in_outer, 0x10029, 0x1002c): 1}
    assert counts.branches == {(empty, OUTSIDE, 0x1002e): 1, (empty, OUTSIDE, 0x10040): 1,
                               (in_outer + (0x10024,), 0x1004e, 0x10029): 1}


def test_a_return_that_follows_no_call_adds_no_frame(tmp_path):
    branches = [(0x10024, 0x10040), (0x1004e, 0x10022), (0x10048, 0x10040)]
    counts = counts_of([Sample.under([0x10044, 0x10029, 0x10009], branches)], tmp_path)
    stack = ("chain", 0x10004)
    assert counts.ranges == {(stack, 0x10022, 0x10024): 1, (stack, 0x10040, 0x1004e): 1}
    assert counts.branches == {(stack, *branch): 1 for branch in branches}


def test_what_is_older_than_an_impossible_range_has_no_stack(tmp_path):
    loop = (0x10048, 0x10040)
    branches = [loop, (0x10004, 0x10020), (0x1000c, 0x10000)]
    counts = counts_of([Sample.under([0x10044, 0x10029, 0x10009], branches)], tmp_path)
    assert counts.ranges == {(("chain",), 0x10000, 0x10004): 1}
    assert counts.branches == {(("chain", 0x10004, 0x10024), *loop): 1,
                               **{(("chain",), *branch): 1 for branch in branches[1:]}}
    assert account(fixed_program(), tmp_path / "script")["broken_branch_records"] == 1


@pytest.mark.parametrize("leaf", [0x10040, 0x10041, 0x1004d, 0x1004e])
def test_a_chain_from_a_prologue_or_an_epilogue_is_set_apart(leaf, tmp_path):
    counts = counts_of([Sample.under([leaf, 0x10009], [(0x10048, 0x10040)] * 2)], tmp_path)
    assert counts.ranges == {(("unreliable chain",), 0x10040, 0x10048): 1}

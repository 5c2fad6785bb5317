"""The pre-inliner, cold contexts, nesting and density, against llvm-profgen's."""
import re

import pytest
from support import LINES, PROBES, assert_same_text, build, generate, oracle, profgen, record
from support.tangle import tangle

UNNESTED = "--gen-cs-nested-profile=0"
NO_PREINLINER = "--csspgo-preinliner=0"
OPTIONS = [
    (), (UNNESTED,), (NO_PREINLINER,), (NO_PREINLINER, UNNESTED),
    (NO_PREINLINER, UNNESTED, "--csprof-max-cold-context-depth=3"),
    (NO_PREINLINER, "--trim-cold-profile", "--profile-summary-cutoff-hot=900000"),
    ("--trim-cold-profile", "--profile-summary-hot-count=2000"),
    ("--csprof-merge-cold-context", UNNESTED),
    ("--generate-merged-base-profiles",),
    ("--use-context-cost-for-preinliner=0",),
    ("--sort-profiled-scc-member=0",),
    ("--csspgo-replay-preinline",),
    ("--sample-profile-hot-inline-threshold=1", "--profile-summary-cold-count=20",
     "--sample-profile-cold-inline-threshold=60"),
    ("--sample-profile-inline-growth-limit=2", "--sample-profile-inline-limit-min=10"),
    ("--sample-profile-inline-limit-max=300",
     "--csspgo-preinliner-multiplier-for-previous-inlining=1"),
    ("--csprof-max-context-depth=0",), ("--csprof-max-context-depth=2",),
    ("--infer-missing-frames=0",),
]


def tangled(seed):
    return record(build(tangle(seed), *PROBES), stacks=True, samples=600)


@pytest.mark.parametrize("options", OPTIONS, ids=" ".join)
def test_options(options):
    for trace in (tangled(0), record(build("calls.c", *LINES), stacks=True)):
        assert_same_text(generate(trace.program, trace.data, *options),
                         oracle(trace, *options).text)


@pytest.mark.parametrize("limit", [0, 1])
def test_unfolded_recursion(limit):
    """Here llvm-profgen's pre-inliner crashes. Its rules lose a little in a recursion."""
    trace = record(build("calls.c", *PROBES), stacks=True)

    def total(*options):
        text = generate(trace.program, trace.data, f"--compress-recursion={limit}", UNNESTED,
                        *options)
        return sum(map(int, re.findall(r"^\[.*\]:(\d+):\d+$", text, re.MULTILINE)))

    assert 0.9 < total("--threads=1") / total(NO_PREINLINER) <= 1
    assert total("--threads=1") == total("--threads=7")


@pytest.mark.parametrize("seed", range(3))
def test_recursive_programs_at_any_thread_count(seed):
    trace = tangled(seed)
    for threads in (1, 2, 7):
        assert_same_text(generate(trace.program, trace.data, f"--threads={threads}"),
                         oracle(trace).text)


@pytest.mark.parametrize("seed", range(3))
def test_a_stored_profile_is_preinlined(seed):
    trace = tangled(seed)
    stored = oracle(trace, NO_PREINLINER, UNNESTED, "--csprof-merge-cold-context=0").path
    options = ("--llvm-sample-profile", stored)
    assert_same_text(generate(trace.program, *options),
                     profgen(trace.program, *options, "--format=text").text)

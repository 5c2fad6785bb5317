"""Profiles as they leave the symbolize stage, against llvm-profgen's."""
import json
import re

import pytest
from support import (AARCH64, LINES, PROBES, PROGRAMS, WHOLE_CONTEXTS, assert_same_text, attempt,
                     build, generate, oracle, parse_profile, profdata, profgen, profmill, record,
                     refusal, run, source_file)
from support.tangle import tangle

UNREFINED = (*WHOLE_CONTEXTS, "--csprof-merge-cold-context=0")
DEFAULTS = "--use-offset"  # An option that changes nothing.
FLOW_SENSITIVE = ("-mllvm", "-enable-fs-discriminator")
lines_and_probes = pytest.mark.parametrize("kind", [LINES, PROBES], ids=["lines", "probes"])


def without_inlined_marks(text):
    """With lines, llvm-profgen marks a context that is both inlined and called by accident."""
    return re.sub(r" !Attributes: 1\n", "", text)


def assert_equals_the_oracle(trace, *options, loosely=False):
    actual, expected = generate(trace.program, trace.data, *options), oracle(trace, *options).text
    if loosely:
        actual, expected = without_inlined_marks(actual), without_inlined_marks(expected)
    assert_same_text(actual, expected)


@lines_and_probes
@pytest.mark.parametrize("option", [DEFAULTS, "--fill-zero-for-all-funcs",
                                    "--update-total-samples", "--use-dwarf-correlation",
                                    "--skip-symbolization"])
def test_flat_options(kind, option):
    assert_equals_the_oracle(record(build("calls.c", *kind)), option)


@lines_and_probes
@pytest.mark.parametrize("option", [
    DEFAULTS, "--compress-recursion=0", "--compress-recursion=1", "--compress-recursion=2",
    "--csprof-max-context-depth=0", "--csprof-max-context-depth=3",
    "--csprof-max-unsymbolized-context-depth=2", "--infer-missing-frames=0",
    "--max-search-depth=0", "--max-search-depth=1", "--update-total-samples",
    "--use-dwarf-correlation", "--skip-symbolization"])
def test_context_options(kind, option):
    assert_equals_the_oracle(record(build("calls.c", *kind), stacks=True), *UNREFINED, option)


@lines_and_probes
@pytest.mark.parametrize("stacks", [False, True], ids=["flat", "contexts"])
@pytest.mark.parametrize("source,flags", [
    ("calls.c", ()), ("shapes.cpp", ()), ("calls.c", AARCH64), ("calls.c", FLOW_SENSITIVE)],
    ids=["c", "c++", "aarch64", "fs"])
def test_default_profile_from_either_input(kind, stacks, source, flags):
    trace = record(build(source, *kind, *flags), stacks=stacks)
    for threads, path in [(1, trace.data), (2, trace.script), (7, trace.data)]:
        actual = generate(trace.program, path, f"--threads={threads}")
        assert_same_text(actual, oracle(trace).text)


@lines_and_probes
@pytest.mark.parametrize("seed", range(3))
def test_tangled_calls(kind, seed):
    trace = record(build(tangle(seed), *kind), stacks=True, samples=600)
    assert_equals_the_oracle(trace, *UNREFINED, loosely=kind is LINES)


@lines_and_probes
def test_extbinary_has_the_oracles_bytes(kind, tmp_path):
    trace = record(build("shapes.cpp", *kind))
    output = tmp_path / "profile"
    for threads in (1, 2, 7):
        profmill("generate", "--binary", trace.program, "-o", output, trace.data,
                 f"--threads={threads}")
        expected = oracle(trace, format="extbinary").path.read_bytes()
        # With probes, the order of llvm-profgen's metadata follows a hash table's.
        order = sorted if kind is PROBES else bytes
        assert order(output.read_bytes()) == order(expected)


@pytest.mark.parametrize("stacks", [False, True], ids=["flat", "contexts"])
@pytest.mark.parametrize("base, flags", [("--use-offset=0", ()),
                                         ("--use-first-loadable-segment-as-base", ()),
                                         ("--use-first-loadable-segment-as-base", ("-no-pie",))])
def test_unsymbolized_text_comes_back(stacks, base, flags):
    trace = record(build("calls.c", *LINES, *flags), stacks=stacks)
    unsymbolized = oracle(trace, "--skip-symbolization", base)
    assert_same_text(generate(trace.program, trace.data, "--skip-symbolization", base),
                     unsymbolized.text)
    options = ["--unsymbolized-profile", unsymbolized.path, base]
    assert_same_text(generate(trace.program, *options),
                     profgen(trace.program, *options, "--format=text").text)


def test_a_chain_that_skips_from_start_up_code_has_no_context():
    """A constructor ends in a jump to libc, which leaves only `_start` below it in the chain."""
    source = source_file("constructor.c", """
        #include <stdlib.h>
        volatile int state;
        __attribute__((constructor)) static void first(void) {
            for (int i = 0; i < 300; i++) state += i;
            srand(state);
        }
        int main(void) { for (;;) state += state % 3 ? rand() : 1; }
    """)
    trace = record(build(source, *LINES), stacks=True, period=7, samples=20000)
    assert_equals_the_oracle(trace, "--skip-symbolization")


def test_a_malformed_context_is_named(tmp_path):
    text = tmp_path / "counts.txt"
    trace = record(build("calls.c", *LINES), stacks=True)
    text.write_text(oracle(trace, "--skip-symbolization").text.replace("[main:", "[main:9999999"))
    assert "malformed context: [main:9999999" in refusal(trace.program, text)


@lines_and_probes
def test_ignoring_chains_keeps_every_sample(kind):
    program = build("calls.c", *kind)
    assert_same_text(generate(program, record(program, stacks=True).data, "--ignore-stack-samples"),
                     oracle(record(program)).text)


def test_cycles_of_tail_jumps_have_one_way_through():
    source = source_file("cycle.c", """
        volatile int state;
        #define STEP __attribute__((noinline)) int
        STEP work(int n) { for (int i = 0; i < 20; i++) state += i; return n; }
        STEP second(int n);
        STEP first(int n) { return n ? second(n - 1) : work(n); }
        STEP second(int n) { state++; return first(n); }
        int main(void) { for (int n = 0;; n++) state += first(n % 3); }
    """)
    trace = record(build(source, *PROBES), stacks=True, samples=500)
    contexts = parse_profile(generate(trace.program, trace.data, *UNREFINED))
    callers = {re.sub(r":\d+", "", name) for name in contexts if "main" in name}
    assert callers == {"[main]", "[main @ first]", "[main @ first @ second]",
                       "[main @ first @ work]"}


@lines_and_probes
def test_clang_applies_a_context_profile(kind, tmp_path):
    trace = record(build("calls.c", *kind), stacks=True)

    def applied_counts(profile):
        code = run("clang-22", "-O2", "-g", *kind, f"-fprofile-sample-use={profile}", "-S",
                   "-emit-llvm", "-o", "-", PROGRAMS / "calls.c").stdout
        return re.findall(r'"(?:function_entry_count|branch_weights)", i\d\d (\d+)', code)

    for options in (), UNREFINED:
        profmill("generate", "--binary", trace.program, "-o", tmp_path / "ours", trace.data,
                 *options)
        counts = applied_counts(tmp_path / "ours")
        assert counts == applied_counts(oracle(trace, *options, format="extbinary").path)
        assert max(map(int, counts)) > 1000


def test_a_missing_debug_flag_fails_the_run(tmp_path):
    trace = record(build("calls.c", "-gline-tables-only"))
    result = profmill("generate", "--binary", trace.program, "-o", tmp_path / "profile",
                      trace.data, status=1)
    assert "-fdebug-info-for-profiling" in result.stderr
    assert not list(tmp_path.iterdir())


def test_code_without_debug_info_shows_in_the_report(tmp_path):
    trace = record(build("calls.c", *LINES, "-static"))
    report = tmp_path / "report.json"
    generate(trace.program, trace.data, "--report", report)
    assert 0.8 < json.loads(report.read_text())["line_coverage"] < 0.999


CALLBACK = """
static int compare(const void *left, const void *right) {
    volatile int delay = 0;
    while (delay < 20)
        delay++;
    return *(const int *)left - *(const int *)right;
}
void each_pair(int *numbers, int (*visit)(const void *, const void *));
int main(void) {
    static int numbers[100];
    for (int round = 0; round < 2000; round++)
        each_pair(numbers, compare);
}
"""
LIBRARY = """
void each_pair(int *numbers, int (*visit)(const void *, const void *)) {
    for (int i = 0; i < 99; i++)
        numbers[i] = visit(&numbers[i], &numbers[i + 1]);
}
"""


def test_code_that_has_no_context_is_told_of(tmp_path):
    library = tmp_path / "library.o"
    run("clang-22", "-O1", "-fno-omit-frame-pointer", "-c", "-o", library,
        source_file("library.c", LIBRARY))
    trace = record(build(source_file("callback.c", CALLBACK), *LINES, library), stacks=True)
    result = attempt(trace.program, trace.data)
    assert_same_text(result.stdout, oracle(trace).text)
    share = re.search(r"([\d.]+)% of the sampled code was called through code without",
                      result.stderr)
    assert 80 < float(share[1]) < 100
    flat = attempt(trace.program, trace.data, "--ignore-stack-samples")
    assert "called through" not in flat.stderr and "compare" in flat.stdout


def test_the_symbol_list_is_the_oracles(tmp_path):
    trace = record(build("shapes.cpp", *LINES))
    option = "--populate-profile-symbol-list"
    profmill("generate", "--binary", trace.program, "-o", tmp_path / "profile", trace.data, option)
    lists = [profdata("show", "--sample", "--show-prof-sym-list", path).stdout
             for path in (tmp_path / "profile", oracle(trace, option, format="extbinary").path)]
    assert "Dump profile symbol list" in lists[0]
    assert_same_text(*lists)

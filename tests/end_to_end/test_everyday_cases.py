"""Situations that users of llvm-profgen and autofdo report, under default options."""
import re
from dataclasses import replace

import pytest
from support import (AARCH64, LINES, PROGRAMS, assert_same_text, build, generate, oracle,
                     parse_profile, record, run, source_file)
from support.binaries import build_id
from support.perf_data import Run, perf_file, script_text
from trace_cases import account, assert_clean, attempt, recorded, refusal, written

FIXED = ("-no-pie", "-fno-pic")
RAW = "--skip-symbolization"
both_kinds = pytest.mark.parametrize("stacks", [False, True], ids=["flat", "chains"])


def test_a_rebuild_with_the_same_code_on_other_lines_is_refused():
    trace, _ = recorded()
    moved = source_file("calls.c", (PROGRAMS / "calls.c").read_text().replace("{\n", "{\n\n"))
    rebuilt = build(moved, *LINES)
    code = [run("objcopy", "-Obinary", "-j.text", path, "/dev/stdout", text=False).stdout
            for path in (trace.program, rebuilt)]
    assert code[0] == code[1] != b""
    message = refusal(rebuilt, trace.data)
    assert build_id(rebuilt) in message and build_id(trace.program) in message
    assert_same_text(generate(rebuilt, trace.data, "--ignore-build-id"),
                     oracle(trace, binary=rebuilt).text)


@both_kinds
@pytest.mark.parametrize("columns", ["ip,brstack", "ip,sym,brstack", "ip,dso,brstack", "+brstack"])
def test_perfs_text_of_a_program_at_a_fixed_address(stacks, columns, tmp_path):
    trace, _ = recorded(*FIXED, stacks=stacks)
    text = run("perf", "script", "-f", "-i", trace.data, "--show-mmap-events", "-F", columns).stdout
    for line_end in "\n", "\r\n", "\n\n":
        result = attempt(trace.program, written(tmp_path, text.replace("\n", line_end)))
        assert_same_text(result.stdout, oracle(trace).text)
        assert "mmap" not in result.stderr


@both_kinds
def test_a_count_line_before_a_blank_line_counts_for_nothing(stacks, tmp_path):
    trace, records = recorded(stacks=stacks)
    samples = "".join("3\n\n" + sample.text().lstrip("\n") for sample in records.samples)
    assert_clean(trace, written(tmp_path, script_text(records.mappings) + samples))


@both_kinds
@pytest.mark.parametrize("form", [perf_file, script_text], ids=["data", "text"])
def test_samples_with_one_branch_or_none_at_the_start(stacks, form, tmp_path):
    trace, records = recorded(stacks=stacks)
    inner = records.samples[500:]
    single = [replace(sample, branches=sample.branches[:1]) for sample in inner]
    empty = [replace(sample, branches=()) for sample in inner]
    # llvm-profgen takes the short samples anywhere but at the start.
    at_the_end = written(tmp_path, script_text([*records.records, *single]), "script")
    expected = replace(trace, script=at_the_end)
    assert oracle(expected, RAW).text != oracle(trace, RAW).text
    for first, second in (empty, single), (single, empty):
        path = written(tmp_path, form([*records.mappings, *first, *second, *records.samples]))
        for options in [], [RAW]:
            assert_same_text(generate(trace.program, path, *options),
                             oracle(expected, *options).text)
        assert account(trace.program, path)["dropped"]["no_branches"] == len(empty)


TWO_SECTIONS = """
    __attribute__((noinline, section(".low"))) long low(long value) {
        for (long left = value % 4; left; left--)
            value = value * 31 % 1009;
        return value;
    }
    int main(void) {
        for (volatile long i = 0;; i++)
            i += low(i) & 1;
    }
"""


def test_section_headers_out_of_address_order():
    source = source_file("sections.c", TWO_SECTIONS)
    script = source_file("low.lds", "SECTIONS { .low 0x100000 : { *(.low) } } INSERT AFTER .bss;")
    program = build(source, *LINES, "-static", "-nostdlib", "-T", script,
                    "-Wl,-e,main,--image-base=0x80000,-Ttext=0x300000")
    names = re.findall(r"\] (\.text|\.low) ", run("readelf", "-SW", program).stdout)
    assert names == [".text", ".low"]
    trace = record(program, samples=200)
    for path in trace.data, trace.script:
        profile = parse_profile(generate(program, path))
        calls = [callees["low"] for callees in profile["main"].targets.values()]
        entries = sum(target == 0x100000 for sample in Run.of(trace).samples
                      for _, target in sample.branches)
        assert calls == [profile["low"].head] == [entries] and profile["low"].total > entries > 0


NEWER_INSTRUCTIONS = """
    #define STARTS_WITH(name, instruction) __attribute__((naked, noinline)) void name(long *cell) \\
        { __asm__(instruction "\\nret"); }
    STARTS_WITH(lse, "ldadd x1, x2, [x0]")
    STARTS_WITH(rcpc, "ldapr x1, [x0]")
    STARTS_WITH(sve, "cntb x1")
    int main(void) {
        for (long cell = 0;;) {
            lse(&cell);
            rcpc(&cell);
            sve(&cell);
        }
    }
"""


def test_blocks_that_start_with_newer_aarch64_instructions():
    program = build(source_file("newer.c", NEWER_INSTRUCTIONS), *LINES, *AARCH64,
                    "-march=armv8.3-a+sve")
    profile = parse_profile(generate(program, record(program, samples=200).data))
    for name in "lse", "rcpc", "sve":
        # Two instructions of four bytes. A call that is a sample's newest branch starts no range.
        assert 0.8 * profile[name].head < profile[name].total / 8 <= profile[name].head > 0

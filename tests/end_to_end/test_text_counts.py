"""Counts as text, as input: llvm-profgen's unsymbolized profile, and autofdo's."""
import pytest
from support import (LINES, PROBES, account, assert_same_text, build, generate, oracle, profgen,
                     record, refusal, saved)
from support.counts import OUTSIDE, count, fixed_program, read_counts

FLAT = ("no chain",)


@pytest.mark.parametrize("flags, stacks, options", [
    (LINES, False, []),
    (LINES, False, ["--use-offset=false"]),
    (LINES, False, ["--use-first-loadable-segment-as-base"]),
    (PROBES, False, []),
    (LINES, True, []),
])
def test_unsymbolized_profiles_give_the_oracles_profile(flags, stacks, options):
    trace = record(build("calls.c", *flags), stacks=stacks)
    arguments = ["--unsymbolized-profile", oracle(trace, "--skip-symbolization", *options).path,
                 *options]
    expected = profgen(trace.program, *arguments, "--format=text").text
    assert_same_text(generate(trace.program, *arguments), expected)


def test_contexts_of_addresses_give_the_profile_of_their_trace():
    """llvm-profgen crashes on this input, which it wrote."""
    trace = record(build("calls.c", *PROBES), stacks=True)
    text = oracle(trace, "--skip-symbolization").path
    assert_same_text(generate(trace.program, text), oracle(trace).text)


def test_contexts_of_names_cannot_become_counts():
    trace = record(build("calls.c", *LINES), stacks=True)
    text = oracle(trace, "--skip-symbolization").path
    message = refusal(trace.program, text, command="count")
    assert f"{text}:" in message and "only 'profmill generate'" in message


def autofdo_text(*comments):
    """autofdo's addresses are offsets in the file."""
    start = fixed_program().read_bytes().index(b"\x90\x90\x90\x90\xe8")
    inner, loop = start + 0x40, start + 0x48
    return "\n".join([
        "2", f"{inner:x}-{loop:x}:7", "999990-999999:100",
        "1", f"{inner + 2:x}:3",
        "2", f"{loop:x}->{inner:x}:6", f"0->{inner:x}:1", *comments, ""])


@pytest.mark.parametrize("text", [
    lambda: autofdo_text(),
    lambda: "\ufeff" + autofdo_text().replace("\n", " \r\n\r\n").upper(),
    lambda: autofdo_text("// build_id: 0xc0ffee00c0ffee01" + "00" * 12, "// /data/app"),
    lambda: autofdo_text("// /system/lib64/libc.so") + autofdo_text("// /data/program"),
], ids=["plain", "typed", "padded build id", "two binaries"])
def test_autofdo_text_is_counted(text):
    counts = read_counts(count(fixed_program(), "/dev/stdin", input=text().encode()))
    assert counts.ranges == {(FLAT, 0x10040, 0x10048): 7}
    assert counts.branches == {(FLAT, 0x10048, 0x10040): 6, (FLAT, OUTSIDE, 0x10040): 1}
    assert counts.addresses == {0x10042: 3}


def test_counts_outside_the_code_are_accounted_for():
    samples = account(fixed_program(), "-", command="count", input=autofdo_text())
    assert (samples["text_counts"], samples["text_counts_outside"]) == (17, 100)


def test_autofdo_text_gives_the_profile_of_its_trace(tmp_path):
    # Linked so, each instruction's address is its offset in the file.
    trace = record(build("calls.c", *LINES, "-Wl,-z,separate-code"))
    counts = read_counts(count(trace.program, trace.data))
    ranges = [f"{a:x}-{b:x}:{n}" for (_, a, b), n in counts.ranges.items()]
    branches = [f"{a:x}->{b:x}:{n}" for (_, a, b), n in counts.branches.items()]
    lines = [len(ranges), *ranges, 0, len(branches), *branches]
    (tmp_path / "counts.txt").write_text("\n".join(map(str, lines)))
    assert_same_text(generate(trace.program, tmp_path / "counts.txt"), oracle(trace).text)


@pytest.mark.parametrize("text, message", [
    ("2\n40-48:7\n0\n", ":3: expected a range, FROM-TO:COUNT, but found '0'"),
    ("1\n40-48:7\n", ":2: the text is cut short"),
    ("2\n40-48:7\n40-48:1,000\n0\n", ":3: expected a range"),
    (f"2\n40-48:7\n40-48:{2**64}\n0\n", ":3: expected a range"),
    (f"{2**63}\n40-48:7\n", ":2: the text is cut short"),
    ("1\n40-48:7\n0\n0\n// build_id: 0xabcd\n", ": the counts are for build abcd, but"),
    ("1\n40-48:7\n0\n0\n// /bin/other\n", ": the counts are for /bin/other"),
])
def test_bad_text_is_refused_with_its_place(text, message, tmp_path):
    path = saved(tmp_path / "counts.txt", text)
    assert f"{path}{message}" in refusal(fixed_program(), path, command="count")

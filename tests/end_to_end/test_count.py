"""profmill count: its files, its inputs, and the account of samples."""
import functools
import json
import os
import pty
import random
import re
import resource
import subprocess
import time
from collections import Counter

import pytest
from support import (LINES, PROBES, PROFMILL, REPOSITORY, account, assert_same_text, build,
                     generate, limited, packed, profmill, record, refusal, run, saved)
from support.counts import count, fixed_program, lz4, read_counts
from support.perf_data import Run, Sample, script_text

STORED = REPOSITORY / "tests/stored/version-1.counts"

count_refusal = functools.partial(refusal, command="count")


@pytest.fixture
def flat():
    return record(build("calls.c", *LINES))


@pytest.fixture
def chained():
    return record(build("calls.c", *PROBES), stacks=True)


@pytest.mark.parametrize("flags, stacks", [(LINES, False), (PROBES, True), (LINES, True)])
def test_any_division_of_the_samples_gives_the_same_bytes(flags, stacks, tmp_path):
    trace = record(build("calls.c", *flags), stacks=stacks)
    mappings, samples = Run.of(trace).mappings, list(Run.of(trace).samples)
    whole, profile = count(trace.program, trace.data), generate(trace.program, trace.data)
    for seed in range(3):
        chance = random.Random(seed)
        chance.shuffle(samples)
        cuts = [0, *sorted(chance.sample(range(1, len(samples)), 3 + 3 * seed)), None]
        inputs = [saved(tmp_path / f"{seed}-{start}", script_text(mappings + samples[start:end]))
                  for start, end in zip(cuts, cuts[1:])]
        for step in range(1 + seed):
            chance.shuffle(inputs)
            taken = chance.randint(1, 3)
            inputs[:taken] = [saved(tmp_path / f"{seed}-{step}.counts",
                                    count(trace.program, *inputs[:taken]))]
        chance.shuffle(inputs)
        assert count(trace.program, *inputs, f"--threads={1 + 3 * seed}") == whole
        assert_same_text(generate(trace.program, *inputs), profile)


def test_the_thread_count_changes_no_byte():
    trace = record(build("calls.c", *PROBES), stacks=True, samples=20000, period=101)
    files = {count(trace.program, path, f"--threads={threads}")
             for path in (trace.data, trace.script) for threads in (1, 2, 7, 64)}
    assert len(files) == 1


def test_a_weight_is_as_many_copies(chained, tmp_path):
    counts = saved(tmp_path / "a.counts", count(chained.program, chained.data))
    expected = count(chained.program, *[chained.data] * 3)
    once = read_counts(counts.read_bytes()).ranges
    assert read_counts(expected).ranges == once + once + once
    for path in chained.data, chained.script, counts:
        assert count(chained.program, f"--weighted-input=3,{path}") == expected
    assert count(chained.program, f"--weighted-input=2,{counts}", chained.data) == expected


def test_counts_stick_at_the_largest_value(flat):
    heaviest = f"--weighted-input={2**64 - 1},{flat.data}"
    counts = read_counts(count(flat.program, heaviest, flat.data))
    assert set(counts.ranges.values()) == set(counts.branches.values()) == {2**64 - 1}


@pytest.mark.parametrize("entry", ["0,a", "-1,a", "1.5,a", "a", "2,", f"{2**64},a"])
def test_a_bad_weight_is_refused(flat, entry):
    message = count_refusal(flat.program, f"--weighted-input={entry}")
    assert f"--weighted-input: '{entry}'" in message


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("\n", " \r")])
def test_a_list_names_inputs_and_weights(flat, start, end, tmp_path):
    (tmp_path / "2,with a comma").symlink_to(flat.data)
    lines = ["# Monday", "2,with a comma", "", f"3, {flat.script}", f"  {flat.data}"]
    listing = saved(tmp_path / "list", (start + end.join(lines)).encode())
    assert count(flat.program, "--input-files", listing, cwd=tmp_path) == count(
        flat.program, f"--weighted-input=5,{flat.data}")


def test_a_bad_line_of_a_list_is_named(flat, tmp_path):
    listing = saved(tmp_path / "list", f"{flat.data}\n\nx,{flat.data}\n".encode())
    assert f"{listing}:3: 'x," in count_refusal(flat.program, "-f", listing)


def test_a_folder_stands_for_the_files_below_it(flat, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    assert "hold no file" in count_refusal(flat.program, tmp_path)
    (tmp_path / "a/b/trace").symlink_to(flat.data)
    saved(tmp_path / "a/sum", count(flat.program, flat.script))
    saved(tmp_path / ".hidden", b"not a trace")
    assert count(flat.program, tmp_path) == count(flat.program, flat.data, flat.data)


def test_counts_come_through_standard_input(chained):
    counts = count(chained.program, chained.data)
    assert count(chained.program, "-", input=counts) == counts


def test_counts_of_another_build_are_refused():
    other = fixed_program("0123456789abcdef")
    for command in "count", "generate":
        message = refusal(other, STORED, command=command)
        assert re.search(f"{STORED}: .* c0ffee00c0ffee01, but {other} .* 0123456789abcdef", message)
    assert read_counts(count(other, STORED, "--ignore-build-id")).ranges.total() == 1200


def test_a_binary_without_a_build_id_is_known_by_its_code(tmp_path):
    trace = record(build("calls.c", *LINES, "-Wl,--build-id=none"))
    counts = saved(tmp_path / "a.counts", count(trace.program, trace.data))
    assert count(trace.program, counts) == counts.read_bytes()
    other = build("calls.c", *LINES, "-Wl,--build-id=none", "-O1")
    assert f"{counts}: the counts are for build" in count_refusal(other, counts)


def test_only_call_chains_need_the_debug_info(flat, tmp_path):
    chained = record(flat.program, stacks=True)
    bare = tmp_path / "program"
    run("strip", "--strip-debug", flat.program, "-o", bare)
    assert count(bare, flat.data) == count(flat.program, flat.data)
    assert f"{bare}: has no debug info" in count_refusal(bare, chained.data)
    expected = count(flat.program, chained.data)
    assert count(bare, chained.data, "--debug-binary", flat.program) == expected
    assert count(bare, "-", input=expected) == expected


def test_a_damaged_file_is_refused(tmp_path):
    whole = STORED.read_bytes()
    contents = lz4(whole, "-d")
    harmed = [whole[:size] for size in range(1, len(whole), 7)] + [whole[:-1], whole + whole]
    harmed += [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]
               for at in range(0, len(whole), 7)]
    harmed += [lz4(contents[:size]) for size in range(8, len(contents), 11)]
    for data in harmed:
        path = saved(tmp_path / "harmed.counts", data)
        assert f"error: {path}" in count_refusal(fixed_program(), path, STORED)


def with_stacks(stacks, counted):
    """A counts file with (distance to the parent, call) stacks, and a range under some of them."""
    tallies = [[1, 0, 1] if index in counted else [0] for index in range(4 + len(stacks))]
    numbers = [8, *bytes.fromhex("c0ffee00c0ffee01"), 0, len(stacks), *sum(stacks, ()),
               1, 64, 0, *sum(tallies, []), 0, *[0] * len(tallies), 0]
    return lz4(b"PMCOUNTS\1\0\0\0" + bytes(numbers))


@pytest.mark.parametrize("stacks, counted", [
    ([(4, 9), (5, 8)], {4, 5}), ([(4, 9), (5, 9)], {4, 5}), ([(3, 8), (5, 9)], {4, 5}),
    ([(4, 8), (5, 9), (2, 7)], {5, 6}), ([(4, 8), (5, 9)], {5}),
], ids=["by address", "twice", "by root", "preorder", "bare leaf"])
def test_stacks_out_of_order_are_refused(stacks, counted, tmp_path):
    sound = saved(tmp_path / "sound", with_stacks([(4, 8), (1, 7), (6, 9), (6, 2)], {5, 6, 7}))
    assert read_counts(count(fixed_program(), sound, sound)).ranges.total() == 6
    path = saved(tmp_path / "unsound", with_stacks(stacks, counted))
    assert "damaged in its stacks" in count_refusal(fixed_program(), path)


@pytest.mark.release_only
@pytest.mark.parametrize("start", [b"PMCOUNTS\1\0\0\0", b"1\n40-48:7\n"], ids=["file", "text"])
def test_counts_that_inflate_without_end_are_refused(start, tmp_path):
    path = saved(tmp_path / "endless", packed("zstd", start) + packed("zstd", b" " * 2**23) * 4096)
    message = count_refusal(fixed_program(), "--threads=2", path,
                            preexec_fn=limited(resource.RLIMIT_DATA, 2**28))
    assert f"{path}: the data inflates to more than 1032 times its size" in message


def test_counts_cannot_be_narrowed_to_a_process():
    message = count_refusal(fixed_program(), "--pid=7", STORED)
    assert f"{STORED}: counts do not tell processes apart" in message


def test_a_counts_file_may_be_added_to_in_place(flat, tmp_path):
    path = saved(tmp_path / "sum.counts", count(flat.program, flat.data))
    profmill("count", "--binary", flat.program, "-o", path, path, flat.data)
    assert path.read_bytes() == count(flat.program, flat.data, flat.data)


def test_an_earlier_output_in_the_folder_is_not_counted_again(flat, tmp_path):
    (tmp_path / "trace").symlink_to(flat.data)
    command = ["count", "--binary", flat.program, "-o", tmp_path / "sum.counts", tmp_path]
    profmill(*command)
    assert "sum.counts: the output is in a folder of inputs" in profmill(*command, status=1).stderr
    assert (tmp_path / "sum.counts").read_bytes() == count(flat.program, flat.data)


@pytest.mark.parametrize("command", ["count", "generate"])
@pytest.mark.parametrize("option", ["-o", "--report"])
def test_no_output_replaces_a_trace_or_a_file_of_the_program(flat, command, option, tmp_path):
    originals = {"program": flat.program.read_bytes(), "debug": flat.program.read_bytes(),
                 "trace": flat.data.read_bytes()}
    program, debug, trace = (saved(tmp_path / name, data) for name, data in originals.items())
    for name, data in originals.items():
        result = profmill(command, "--binary", program, "--debug-binary", debug, "-o", "out",
                          option, name, trace, cwd=tmp_path, status=1)
        assert f"{name}: the output would replace" in result.stderr
        assert (tmp_path / name).read_bytes() == data


def test_refining_a_profile_does_not_replace_the_binary(flat, tmp_path):
    program = saved(tmp_path / "program", flat.program.read_bytes())
    profile = saved(tmp_path / "profile", b"main:1:0\n 1: 1\n")
    result = profmill("generate", "--binary", program, "-o", program, profile, status=1)
    assert "program: the output would replace the binary" in result.stderr
    assert program.read_bytes() == flat.program.read_bytes()


def test_the_report_does_not_replace_the_output(flat, tmp_path):
    result = profmill("count", "--binary", flat.program, "-o", "out", "--report", "out", flat.data,
                      cwd=tmp_path, status=1)
    assert "out: is named both as the output and as the report" in result.stderr


def test_a_later_version_is_refused(tmp_path):
    path = saved(tmp_path / "new.counts", lz4(b"PMCOUNTS\2\0\0\0"))
    assert f"{path}: the counts file has version 2" in count_refusal(fixed_program(), path)


def test_a_finished_profile_is_refused_among_the_inputs(flat, tmp_path):
    path = saved(tmp_path / "a.prof", b"main:10:1\n 1: 10\n")
    message = refusal(flat.program, flat.data, path)
    assert f"{path}: this is a finished profile" in message


def test_inputs_with_and_without_chains_make_only_a_flat_profile(chained, tmp_path):
    plain = record(chained.program)
    mixed = saved(tmp_path / "mixed.counts", count(plain.program, plain.data, chained.data))
    expected = generate(plain.program, plain.data, plain.data)
    for inputs in [mixed], [plain.data, chained.data]:
        assert "--ignore-stack-samples" in refusal(plain.program, *inputs)
        assert_same_text(generate(plain.program, *inputs, "--ignore-stack-samples"), expected)


def test_every_sample_is_accounted_for(tmp_path):
    loop = [(0x10048, 0x10040)] * 2
    samples = [Sample.under([0x10044, 0x10029], loop)] * 5
    samples += [Sample.under([0x10044, 0x1002a], loop)] * 4
    samples += [Sample.under([0x10040, 0x10009], loop)] * 3
    samples += [Sample.under([0x7f0000001000], [(0x7f0000001008, 0x7f0000001000)] * 2)] * 2
    path = saved(tmp_path / "script", script_text(samples))
    counts = saved(tmp_path / "a.counts", count(fixed_program(), path))
    for source in path, counts:
        assert account(fixed_program(), source) == {
            "read": 14, "used": 9, "cut_call_chains": 4,
            "dropped": {"prologue_or_epilogue": 3, "other_code": 2}}
    assert account(fixed_program(), path, command="count")["used"] == 12
    assert account(fixed_program(), path, "--ignore-stack-samples")["used"] == 12
    lines = profmill("generate", "--binary", fixed_program(), "-o", "/dev/null", path).stderr
    assert "14 samples read, 9 used (64.3%)\n  dropped: 3 were taken in a prologue" in lines


def test_a_run_with_no_usable_sample_fails_with_the_cause(tmp_path):
    samples = [Sample.under([0x10040, 0x10009], [(0x10048, 0x10040)] * 2)]
    path = saved(tmp_path / "script", script_text(samples))
    assert "no usable samples: 1 were taken in a prologue" in refusal(fixed_program(), path)


def test_the_report_has_stages_and_keeps_odd_names_as_text(flat, tmp_path):
    cut = saved(tmp_path / os.fsdecode(b'a"\xff\n'), flat.data.read_bytes()[:500000])
    count(flat.program, cut, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert any('a"\ufffd\n' in warning for warning in report["warnings"])
    assert [stage["name"] for stage in report["stages"]] == ["open", "unwind", "combine", "write"]
    assert 0 < report["bytes_read"] <= 500000


def test_address_samples_are_counted_where_they_were_taken():
    trace = record(build("calls.c", *LINES, "-no-pie", "-fno-plt"))
    records = Run.of(trace)
    expected = Counter(sample.address for sample in records.samples
                       if records.mappings[0].holds(sample.address))
    for path in trace.data, trace.script:
        counts = read_counts(count(trace.program, path, "--use-lbr=false"))
        assert counts.addresses == expected and not counts.ranges


def test_a_terminal_shows_progress(flat, tmp_path):
    screen, terminal = pty.openpty()
    command = [PROFMILL, "count", "--binary", flat.program, "-o", tmp_path / "a.counts", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as process:
        text = flat.script.read_bytes()
        process.stdin.write(text)  # More than a pipe holds, so the run has begun.
        time.sleep(0.25)
        process.communicate(text)
    assert process.returncode == 0
    os.close(terminal)
    shown = b""
    while b"samples read" not in shown:  # A terminal hands on its text in pieces, and then fails.
        shown += os.read(screen, 4096)
    os.close(screen)
    assert re.search(rb"\rcounting: \d+ MB at \d+ MB/s.*\r\x1b\[K4000 samples read", shown)


@pytest.mark.parametrize("arguments", [["--binary", "a", "b"], ["--binary", "a", "-o", "b"]])
def test_a_missing_argument_is_wrong_usage(arguments):
    assert "profmill count --help" in profmill("count", *arguments, status=2).stderr

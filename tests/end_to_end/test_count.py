"""profmill count: its files, its inputs, and the account of samples."""
import json
import os
import pty
import random
import re
import subprocess
import time
from collections import Counter

import pytest
from support import (LINES, PROBES, PROFMILL, REPOSITORY, assert_same_text, build, generate,
                     profmill, record)
from support.counts import (OUTSIDE, Sample, Script, account, count, fixed_program, lz4,
                            read_counts)

STORED = REPOSITORY / "tests/stored/version-1.counts"


@pytest.fixture
def flat():
    return record(build("calls.c", *LINES))


@pytest.fixture
def chained():
    return record(build("calls.c", *PROBES), stacks=True)


def refusal(command, binary, *arguments, status=1):
    return profmill(command, "--binary", binary, "-o", "-", *arguments, status=status).stderr


def saved(path, contents):
    path.write_bytes(contents)
    return path


@pytest.mark.parametrize("flags, stacks", [(LINES, False), (PROBES, True), (LINES, True)])
def test_any_division_of_the_samples_gives_the_same_bytes(flags, stacks, tmp_path):
    trace = record(build("calls.c", *flags), stacks=stacks)
    script = Script.of(trace)
    whole, profile = count(trace.program, trace.data), generate(trace.program, trace.data)
    for seed in range(3):
        chance = random.Random(seed)
        chance.shuffle(script.samples)
        cuts = [0, *sorted(chance.sample(range(1, len(script.samples)), 3 + 3 * seed)), None]
        inputs = [script.write(tmp_path / f"{seed}-{start}", script.samples[start:end])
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


def test_a_stored_file_of_version_1_opens():
    counts = read_counts(count(fixed_program(), STORED))
    in_inner, loop = ("chain", 0x10004, 0x10024), (0x10048, 0x10040)
    assert counts.identity.hex() == "c0ffee00c0ffee01"
    assert counts.ranges == {(in_inner, 0x10040, 0x10048): 600,
                             (("chain", 0x10004), 0x10020, 0x10024): 300,
                             (("unreliable chain",), 0x10040, 0x10048): 300}
    assert counts.branches == {(in_inner, *loop): 600, (("unreliable chain",), *loop): 600,
                               (("chain", 0x10004), 0x10024, 0x10040): 300,
                               (("chain",), OUTSIDE, 0x10020): 300}
    assert counts.addresses == {0x10040: 1, 0x10044: 1}
    assert account("generate", fixed_program(), STORED) == {
        "read": 602, "used": 300, "dropped": {"prologue_or_epilogue": 300, "address_only": 2}}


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
    assert f"--weighted-input: '{entry}'" in refusal("count", flat.program,
                                                     f"--weighted-input={entry}")


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("\n", " \r")])
def test_a_list_names_inputs_and_weights(flat, start, end, tmp_path):
    (tmp_path / "2,with a comma").symlink_to(flat.data)
    lines = ["# Monday", "2,with a comma", "", f"3, {flat.script}", f"  {flat.data}"]
    listing = saved(tmp_path / "list", (start + end.join(lines)).encode())
    assert count(flat.program, "--input-files", listing, cwd=tmp_path) == count(
        flat.program, f"--weighted-input=5,{flat.data}")


def test_a_bad_line_of_a_list_is_named(flat, tmp_path):
    listing = saved(tmp_path / "list", f"{flat.data}\n\nx,{flat.data}\n".encode())
    assert f"{listing}:3: 'x," in refusal("count", flat.program, "-f", listing)


def test_a_folder_stands_for_the_files_below_it(flat, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    assert "hold no file" in refusal("count", flat.program, tmp_path)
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
        message = refusal(command, other, STORED)
        assert re.search(f"{STORED}: .* c0ffee00c0ffee01, but {other} .* 0123456789abcdef", message)
    assert read_counts(count(other, STORED, "--ignore-build-id")).ranges.total() == 1200


def test_a_binary_without_a_build_id_is_known_by_its_code(tmp_path):
    trace = record(build("calls.c", *LINES, "-Wl,--build-id=none"))
    counts = saved(tmp_path / "a.counts", count(trace.program, trace.data))
    assert count(trace.program, counts) == counts.read_bytes()
    other = build("calls.c", *LINES, "-Wl,--build-id=none", "-O1")
    assert f"{counts}: the counts are for build" in refusal("count", other, counts)


def test_a_damaged_file_is_refused(tmp_path):
    whole = STORED.read_bytes()
    contents = lz4(whole, "-d")
    harmed = [whole[:size] for size in range(1, len(whole), 7)] + [whole[:-1], whole + whole]
    harmed += [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]
               for at in range(0, len(whole), 7)]
    harmed += [lz4(contents[:size]) for size in range(8, len(contents), 11)]
    for data in harmed:
        path = saved(tmp_path / "harmed.counts", data)
        assert f"error: {path}" in refusal("count", fixed_program(), path, STORED)


def test_a_later_version_is_refused(tmp_path):
    path = saved(tmp_path / "new.counts", lz4(b"PMCOUNTS\2\0\0\0"))
    assert f"{path}: the counts file has version 2" in refusal("count", fixed_program(), path)


def test_a_finished_profile_is_refused_among_the_inputs(flat, tmp_path):
    path = saved(tmp_path / "a.prof", b"main:10:1\n 1: 10\n")
    message = refusal("generate", flat.program, flat.data, path)
    assert f"{path}: this is a finished profile" in message


def test_inputs_with_and_without_chains_make_only_a_flat_profile(chained, tmp_path):
    plain = record(chained.program)
    mixed = saved(tmp_path / "mixed.counts", count(plain.program, plain.data, chained.data))
    expected = generate(plain.program, plain.data, plain.data)
    for inputs in [mixed], [plain.data, chained.data]:
        assert "--ignore-stack-samples" in refusal("generate", plain.program, *inputs)
        assert_same_text(generate(plain.program, *inputs, "--ignore-stack-samples"), expected)


def test_every_sample_is_accounted_for(tmp_path):
    loop = [(0x10048, 0x10040)] * 2
    samples = [Sample([0x10044, 0x10029], loop)] * 5 + [Sample([0x10044, 0x1002a], loop)] * 4
    samples += [Sample([0x10040, 0x10009], loop)] * 3
    samples += [Sample([0x7f0000001000], [(0x7f0000001008, 0x7f0000001000)] * 2)] * 2
    path = Script("", samples, has_chains=True).write(tmp_path / "script")
    counts = saved(tmp_path / "a.counts", count(fixed_program(), path))
    for source in path, counts:
        assert account("generate", fixed_program(), source) == {
            "read": 14, "used": 9, "cut_call_chains": 4,
            "dropped": {"prologue_or_epilogue": 3, "other_code": 2}}
    assert account("count", fixed_program(), path)["used"] == 12
    assert account("generate", fixed_program(), path, "--ignore-stack-samples")["used"] == 12
    lines = profmill("generate", "--binary", fixed_program(), "-o", "/dev/null", path).stderr
    assert "14 samples read, 9 used (64.3%)\n  dropped: 3 were taken in a prologue" in lines


def test_a_run_with_no_usable_sample_fails_with_the_cause(tmp_path):
    samples = [Sample([0x10040, 0x10009], [(0x10048, 0x10040)] * 2)]
    path = Script("", samples, has_chains=True).write(tmp_path / "script")
    assert "no usable samples: 1 were taken in a prologue" in refusal("generate", fixed_program(),
                                                                      path)


def test_the_report_has_stages_and_keeps_odd_names_as_text(flat, tmp_path):
    cut = saved(tmp_path / os.fsdecode(b'a"\xff\n'), flat.data.read_bytes()[:500000])
    count(flat.program, cut, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert any('a"\ufffd\n' in warning for warning in report["warnings"])
    assert [stage["name"] for stage in report["stages"]] == ["open", "unwind", "combine", "write"]
    assert 0 < report["bytes_read"] <= 500000


def test_address_samples_are_counted_where_they_were_taken():
    trace = record(build("calls.c", *LINES, "-no-pie", "-fno-plt"))
    expected = Counter(sample.chain[0] for sample in Script.of(trace).samples
                       if sample.chain[0] < 2**32)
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
    assert re.search(rb"\rcounting: \d+ MB at \d+ MB/s.*\r\x1b\[K4000 samples read",
                     os.read(screen, 4096))
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("arguments", [["--binary", "a", "b"], ["--binary", "a", "-o", "b"]])
def test_a_missing_argument_is_wrong_usage(arguments):
    assert "profmill count --help" in profmill("count", *arguments, status=2).stderr

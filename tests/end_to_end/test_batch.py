"""batch on one machine: routing, bad traces, gates and the report."""
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import pytest

from support import (LINES, PROBES, PROFMILL, assert_same_text, build, generate, oracle, profmill,
                     record, run, source_file)
from support.binaries import build_id
from support.fleet import Fleet, profiles_in, two_services
from support.slurm import wait_until

LIBRARY = """
unsigned step(unsigned value) {
    for (unsigned left = value % 7; left > 0; left--)
        value = value % 3 ? value * 5 + 1 : value / 3 + 7;
    return value;
}
"""
CLIENT = """
unsigned step(unsigned value);
int main(void) {
    for (volatile unsigned value = 1;; value++)
        for (unsigned left = value % 5; left > 0; left--)
            value += step(value + left);
}
"""


@pytest.fixture
def fleet(tmp_path):
    return two_services(tmp_path)


def by_name(report):
    return {binary["name"]: binary for binary in report["binaries"]}


def assert_adds_up(samples):
    assert samples["read"] == samples["used"] + sum(samples["dropped"].values())


@pytest.mark.parametrize("threads, options", [
    (1, []), (2, ["--format=text", "--csspgo-preinliner=0"]), (16, ["--use-md5"]),
    (4, ["--ignore-stack-samples"]), (2, ["--use-lbr=false"])])
def test_each_profile_is_that_of_generate(fleet, threads, options):
    shutil.copy(build("shapes.cpp", *LINES), fleet.binaries / "idle")
    fleet.batch(f"--threads={threads}", *options)
    assert profiles_in(fleet.output) == fleet.expected(*options)
    assert not list(fleet.output.glob(".*"))
    assert_adds_up(fleet.report()["samples"])


def test_text_trace_equals_the_oracle(tmp_path):
    trace = record(build("calls.c", *PROBES), stacks=True)
    profmill("batch", "--binaries", trace.program, "-o", tmp_path, "--format=text", trace.script)
    assert_same_text((tmp_path / f"program-{build_id(trace.program)}.prof").read_text(),
                     oracle(trace).text)


def test_report_accounts_for_every_sample(fleet):
    fleet.batch()
    report = fleet.report()
    assert report["samples"]["read"] == 12000 and report["status"] == 0
    assert report["bytes_read"] == sum(path.stat().st_size for path in fleet.traces.iterdir())
    assert [trace["path"] for trace in report["traces"]] == sorted(map(str, fleet.traces.iterdir()))
    for part in report, *report["traces"], *report["binaries"]:
        assert_adds_up(part["samples"])
    for parts in report["traces"], report["binaries"]:
        assert sum(part["samples"]["used"] for part in parts) == report["samples"]["used"]
    assert report["samples"]["dropped"]["prologue_or_epilogue"] == (
        by_name(report)["contexts"]["samples"]["dropped"]["prologue_or_epilogue"])
    assert [stage["name"] for stage in report["stages"]] == ["index", "count", "generate"]
    assert all(stage["seconds"] > 0 and stage["bytes_per_second"] > 0 for stage in report["stages"])


def test_one_piped_trace_serves_a_program_and_its_library(tmp_path):
    library = build(source_file("step.c", LIBRARY), *LINES, "-shared", "-fPIC", name="libstep.so")
    trace = record(build(source_file("client.c", CLIENT), *LINES, library))
    profmill("batch", "--binaries", library.parent, "--binaries", trace.program.parent, "-o",
             tmp_path, "--format=text", "-", input=trace.data.read_bytes(), text=False)
    assert profiles_in(tmp_path) == {
        f"{binary.name}-{build_id(binary)}.prof": generate(binary, trace.data).encode()
        for binary in (library, trace.program)}
    report = Fleet(tmp_path).report(tmp_path)
    assert report["samples"]["read"] == 2000
    assert sum(report["traces"][0]["binaries"].values()) > 3000


def test_binaries_are_known_by_build_id(fleet):
    expected = fleet.expected()
    flat, hidden = fleet.binaries / "flat", fleet.root / "symbols/.hidden/deep"
    hidden.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", flat, hidden / "anything")
    run("strip", flat)
    shutil.copy(fleet.binaries / "contexts", fleet.binaries / "contexts.copy")
    (fleet.binaries / "c").symlink_to("contexts")
    (fleet.binaries / "loop").symlink_to(".")
    (fleet.binaries / "dangling").symlink_to("nowhere")
    (fleet.binaries / "notes.txt").write_text("not a program\n")
    fleet.batch("--binaries", fleet.root / "symbols")
    assert profiles_in(fleet.output) == expected
    assert fleet.report()["unusable_binaries"] == []


def test_two_builds_of_one_name_stay_apart(fleet):
    expected = fleet.expected()
    for name in "flat", "contexts":
        (fleet.binaries / f"{name}.d").mkdir()
        (fleet.binaries / name).rename(fleet.binaries / f"{name}.d/program")
    fleet.batch()
    assert profiles_in(fleet.output) == {
        f"program-{name.split('-')[1]}": profile for name, profile in expected.items()}


@pytest.mark.parametrize("spoil, cause", [
    (os.unlink, None), (lambda path: run("strip", path), "is stripped and has no debug info")])
def test_hot_files_without_a_binary_are_listed(fleet, spoil, cause):
    wanted = build_id(fleet.binaries / "flat")
    spoil(fleet.binaries / "flat")
    errors = fleet.batch().stderr
    hottest = fleet.report()["missing_binaries"][0]
    assert hottest["build_id"].startswith(wanted) and hottest["samples"] > 3000
    assert f"no binary for {hottest['path']}, build id {wanted}" in errors
    assert cause is None or (cause in hottest["cause"] and cause in errors)
    assert profiles_in(fleet.output) == fleet.expected(names=["contexts"])


def test_bad_traces_are_skipped_whole(fleet):
    expected = fleet.expected()
    long = record(build("calls.c", *LINES), samples=20000, period=101).data
    packed = bytearray(run("gzip", "-1c", long, text=False).stdout)
    packed[-6] ^= 1  # Only the checksum at its end tells, after all its samples have been counted.
    other = record(build("shapes.cpp", *LINES))
    profmill("count", "--binary", other.program, "-o", fleet.traces / "other.counts", other.data)
    bad = {"late.gz": packed, "empty": b"", "caf\udce9 \"<b>": b"\x00\x01 no trace",
           "header": long.read_bytes()[:50]}
    for name, contents in bad.items():
        (fleet.traces / name).write_bytes(contents)
    errors = fleet.batch(fleet.traces / "absent", status=3).stderr
    assert profiles_in(fleet.output) == expected
    for name in *bad, "absent", "other.counts":
        assert f"skipped {fleet.traces / name}" in errors
    report = fleet.report()
    assert report["trace_counts"] == {"read": 6, "reused": 0, "skipped": 6}
    assert report["samples"]["read"] == 12000 and report["status"] == 3
    assert all(("error" in trace) == (trace["status"] == "skipped") for trace in report["traces"])


def test_a_binary_that_fails_does_not_stop_the_others(fleet):
    shutil.copy(record(build("calls.c", *PROBES)).data, fleet.traces / "without-chains")
    assert "some inputs have call chains" in fleet.batch(status=3).stderr
    assert by_name(fleet.report())["contexts"]["status"] == "failed"
    assert profiles_in(fleet.output) == fleet.expected(names=["flat"])


def test_a_night_without_a_profile_fails_and_touches_nothing(fleet):
    fleet.batch()
    before = {path: path.read_bytes() for path in fleet.output.iterdir()}
    for name in "flat", "contexts":
        (fleet.binaries / name).unlink()
    assert "holds no executable" in fleet.batch(status=1).stderr
    shutil.copy(build("shapes.cpp", *LINES), fleet.binaries / "idle")
    assert "no profile was made" in fleet.batch(status=1).stderr
    assert {path: path.read_bytes() for path in fleet.output.iterdir()} == before


def test_kept_counts_and_weights_add_up(fleet):
    kept, listing = fleet.root / "kept/monday", fleet.root / "list"
    fleet.batch("--keep-counts", kept)
    listing.write_text(f"2,{kept}\n")
    fleet.batch("--input-files", listing, "--weighted-input", f"4,{fleet.traces}")
    profiles, used = profiles_in(fleet.output), fleet.report()["samples"]["used"]
    fleet.batch("--weighted-input", f"6,{fleet.traces}")
    assert profiles_in(fleet.output) == profiles and fleet.report()["samples"]["used"] == used
    assert profiles == fleet.expected("--weighted-input", f"6,{fleet.traces}")


def test_counts_that_cannot_be_kept_fail_the_run(fleet):
    """The manual's recipe deletes the traces after exit status 3."""
    kept = fleet.root / "kept"
    blocked = kept / fleet.profile_name("flat").replace(".prof", ".counts")
    blocked.mkdir(parents=True)
    errors = fleet.batch("--keep-counts", kept, status=1).stderr
    assert f"{blocked}: cannot write" in errors
    assert f"error: {kept}: the counts of {blocked.stem} could not be kept" in errors
    assert not list(fleet.output.iterdir())


def test_a_signal_leaves_no_hidden_folder(fleet):
    with subprocess.Popen([PROFMILL, *fleet.arguments("-")], stdin=subprocess.PIPE) as process:
        (staging,) = wait_until(lambda: list(fleet.output.glob(".*")), "the staging folder")
        for index in range(1000):
            (staging / f"{index}.prof").touch()
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert not list(fleet.output.iterdir())


def test_its_own_files_are_not_inputs(fleet):
    expected = fleet.expected()
    for _ in range(2):
        fleet.batch("--state", fleet.traces / "state", output=fleet.traces)
        assert profiles_in(fleet.traces) == expected
        assert len(fleet.report(fleet.traces)["traces"]) == 6
    keep = ["--keep-counts", fleet.traces / "state"]
    shutil.rmtree(fleet.traces / "state")
    fleet.batch(*keep, output=fleet.traces)
    assert "would add it again" in fleet.batch(*keep, output=fleet.traces, status=1).stderr


def test_text_counts_are_routed_by_their_build_id(fleet):
    flat, counts = fleet.binaries / "flat", fleet.root / "counts.txt"
    counts.write_text(generate(flat, "--skip-symbolization", fleet.traces / "flat-1.data"))
    arguments = ["batch", "--binaries", fleet.binaries, "-o", fleet.output, "--format=text", counts]
    assert "do not name their binary" in profmill(*arguments, status=1).stderr
    counts.write_text(counts.read_text() + f"// build_id: 0x{build_id(flat)}\n")
    profmill(*arguments)
    assert (fleet.output / fleet.profile_name("flat")).read_text() == generate(
        flat, fleet.traces / "flat-1.data")


def test_density_gate_keeps_the_published_profile(fleet):
    fleet.batch()
    published = profiles_in(fleet.output)
    density = by_name(fleet.report())["flat"]["density"]
    for seed in 2, 3:
        (fleet.traces / f"flat-{seed}.data").unlink()
    for path in fleet.traces.glob("contexts-*"):
        path.unlink()
    assert "below --min-density" in fleet.batch(f"--min-density={density / 2}", status=3).stderr
    assert profiles_in(fleet.output) == published
    (binary,) = fleet.report()["binaries"]
    assert binary["status"] == "rejected" and binary["gates"] == [
        {"name": "density", "minimum": pytest.approx(density / 2), "value": binary["density"],
         "passed": False}]
    fleet.batch(f"--min-density={density / 5}")
    assert profiles_in(fleet.output) == {**published, **fleet.expected(names=["flat"])}


def test_line_coverage_gate(fleet):
    undescribed = build(source_file("step.c", LIBRARY), "-g0", "-c", "-Qunused-arguments",
                        name="step.o")
    fleet.add("half", build(source_file("client.c", CLIENT), *LINES, undescribed), seeds=[1])
    fleet.batch("--min-line-coverage=0.8", status=3)
    half = by_name(fleet.report())["half"]
    assert half["status"] == "rejected" and 0 < half["line_coverage"] < 0.8
    assert profiles_in(fleet.output) == fleet.expected()


@pytest.mark.parametrize("form", ["--format=text", "--use-md5"])
def test_overlap_gate(fleet, form):
    fleet.batch(form, "--min-overlap=1")
    assert by_name(fleet.report())["flat"]["gates"] == [
        {"name": "overlap", "minimum": 1, "value": None, "passed": True}]
    fleet.batch(form, "--min-overlap=1")
    for name in "flat", "contexts":
        (fleet.traces / f"{name}-1.data").unlink()
    fleet.batch(form, "--min-overlap=0.95")
    assert all(0.95 < binary["overlap"] < 1 for binary in fleet.report()["binaries"])

    flat, contexts = (fleet.output / fleet.profile_name(name) for name in ("flat", "contexts"))
    flat.write_text("elsewhere:100:1\n 1: 100\n")
    contexts.write_bytes(b"\x00 damaged")
    published = profiles_in(fleet.output)
    assert str(contexts) in fleet.batch(form, "--min-overlap=0.5", status=3).stderr
    assert [binary["overlap"] for binary in fleet.report()["binaries"]] == [0, 0]
    assert profiles_in(fleet.output) == published


@pytest.mark.parametrize("options, words", [
    (["--min-overlap=90"], "between 0 and 1"), (["--min-density=-1"], "negative"),
    (["--slurm=0"], "at least one"), (["--sbatch-arg=--mem=1G"], "needs --slurm"),
    (["--slurm=2", "--sbatch-arg=night"], "an option with its value")])
def test_wrong_usage(tmp_path, options, words):
    assert words in Fleet(tmp_path).batch(*options, status=2).stderr


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress(fleet, on_terminal):
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    arguments = fleet.arguments("--threads=1", fleet.traces / "flat-1.data", "-")
    with subprocess.Popen([PROFMILL, *arguments], stdin=subprocess.PIPE, stderr=writer) as process:
        os.close(writer)
        trace = (fleet.traces / "flat-1.data").read_bytes()
        process.stdin.write(trace[:-1000])
        process.stdin.flush()
        time.sleep(0.3 if on_terminal else 2.1)
        process.communicate(trace[-1000:])
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader)
    assert process.returncode == 0
    assert "counting: " in shown and "MB/s" in shown and "left" in shown
    assert ("[###" in shown) == ("\033" in shown) == on_terminal


@pytest.mark.release_only
def test_many_traces_by_many_binaries_need_few_descriptors_and_no_more_memory(tmp_path):
    trace = record(build("calls.c", *LINES), samples=10, period=100003)
    known = bytes.fromhex(build_id(trace.program))
    fleet = Fleet(tmp_path)
    for index in range(200):
        own = index.to_bytes(2, "big") + known[2:]
        for source, folder in (trace.program, fleet.binaries), (trace.data, fleet.traces):
            (folder / f"s{index}").write_bytes(source.read_bytes().replace(known, own))

    def kilobytes(repeats):
        run("/usr/bin/time", "-f%M", "-o", tmp_path / "peak", PROFMILL,
            *fleet.arguments("--threads=2", *[fleet.traces] * (repeats - 1)),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        report = fleet.report()
        assert report["trace_counts"]["read"] == 200 * repeats
        assert len(report["binaries"]) == 200 and len(set(profiles_in(fleet.output).values())) == 1
        return int((tmp_path / "peak").read_text())

    assert kilobytes(50) < kilobytes(5) + 8000

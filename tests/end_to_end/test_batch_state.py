"""batch --state: what is used again, and what must not be."""
import os
import re
import shutil
import subprocess
import time

import pytest

from support import LINES, PROFMILL, REPOSITORY, build, record, run
from support.binaries import build_id
from support.counts import lz4
from support.fleet import Fleet, profiles_in, two_services
from support.slurm import wait_until


@pytest.fixture
def fleet(tmp_path):
    return two_services(tmp_path)


def traces_read(fleet, *options):
    """Their names. Checks that the state changes neither the profiles nor the account."""
    fresh = fleet.root / "fresh"
    for folder in fresh, fleet.output:
        shutil.rmtree(folder, ignore_errors=True)
    fleet.batch(*options, output=fresh)
    fleet.batch(*options, "--state", fleet.state)
    assert profiles_in(fleet.output) == profiles_in(fresh)
    report = fleet.report()
    for key in "samples", "missing_binaries":
        assert report[key] == fleet.report(fresh)[key]
    return {os.path.basename(trace["path"]).removesuffix(".data") for trace in report["traces"]
            if trace["status"] == "read"}


def all_of(*names):
    return {f"{name}-{seed}" for name in names for seed in (1, 2, 3)}


def start(fleet, *options, output=None):
    return subprocess.Popen([PROFMILL, *fleet.arguments("--state", fleet.state, *options,
                                                        output=output)], stdin=subprocess.PIPE)


def test_only_new_and_changed_traces_are_read(fleet):
    assert traces_read(fleet) == all_of("flat", "contexts")
    assert traces_read(fleet) == set() and fleet.report()["bytes_read"] == 0
    changed = fleet.traces / "flat-2.data"
    before = changed.stat()
    shutil.copyfile(fleet.traces / "flat-1.data", changed)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed.stat().st_size == before.st_size
    shutil.copy(fleet.traces / "contexts-1.data", fleet.traces / "new.data")
    assert traces_read(fleet) == {"flat-2", "new"}
    stages = {stage["name"]: stage for stage in fleet.report()["stages"]}
    for name, samples in ("count", 4000), ("reuse", 10000), ("generate", 14000):
        assert stages[name]["samples_per_second"] * stages[name]["seconds"] == pytest.approx(
            samples, rel=0.01)


def test_a_trace_that_has_gone_leaves_the_profile_and_the_state(fleet):
    traces_read(fleet)
    (fleet.traces / "flat-1.data").unlink()
    (fleet.traces / "flat-2.data").rename(fleet.traces / ".flat-2.data")
    (fleet.traces / "flat-2.data").symlink_to(".flat-2.data")
    (fleet.state / "notes.state").write_text("not profmill's")
    assert traces_read(fleet) == {"flat-2"}
    assert len(list(fleet.state.iterdir())) == 7 and (fleet.state / "notes.state").exists()


def test_only_counting_options_need_new_counts(fleet):
    traces_read(fleet)
    assert traces_read(fleet, "--format=text", "--csspgo-preinliner=0", "--use-md5=0") == set()
    assert traces_read(fleet, "--ignore-stack-samples") == set()
    assert traces_read(fleet, "--weighted-input", f"5,{fleet.traces}") == set()
    shutil.copy(record(build("calls.c", *LINES), pid=7).data, fleet.traces / "seven.data")
    for option in "--pid=7", "--pid=4242", "--use-lbr=false":
        assert traces_read(fleet, option) == all_of("flat", "contexts") | {"seven"}


def test_a_binary_invalidates_only_the_traces_that_map_it(fleet):
    flat = (fleet.binaries / "flat").rename(fleet.root / "flat")
    traces_read(fleet)
    shutil.copy(build("shapes.cpp", *LINES), fleet.binaries / "unrelated")
    assert traces_read(fleet) == set()
    shutil.copy(flat, fleet.binaries)
    assert traces_read(fleet) == all_of("flat")
    shutil.copy(flat, fleet.binaries)
    assert traces_read(fleet) == set()
    shutil.copy(build("calls.c", *LINES, "-O1"), fleet.binaries / "flat")
    assert traces_read(fleet) == all_of("flat")


def test_other_code_under_the_same_build_id_is_counted_again(fleet):
    traces_read(fleet)
    flat = fleet.binaries / "flat"
    shutil.copy(build("calls.c", *LINES, "-O1", f"-Wl,--build-id=0x{build_id(flat)}"), flat)
    fleet.batch("--state", fleet.state, status=None)
    assert [trace["status"] == "reused" for trace in fleet.report()["traces"]] == (
        [True] * 3 + [False] * 3)


def test_damaged_and_foreign_entries_are_counted_again(fleet):
    traces_read(fleet)
    empty, cut, flipped, newer, swapped, whole = sorted(fleet.state.iterdir())
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-200])
    data = bytearray(flipped.read_bytes())
    data[-100] ^= 1
    flipped.write_bytes(data)
    data = bytearray(lz4(newer.read_bytes(), "-d"))
    data[data.index(0) + 1] += 1  # The version follows the trace's path.
    newer.write_bytes(lz4(data))
    shutil.copy(whole, swapped)
    assert len(traces_read(fleet)) == 5
    assert traces_read(fleet) == set()


@pytest.mark.parametrize("entries", [1, 4, 6])
def test_a_killed_run_resumes(fleet, entries):
    # Standard input never ends, so the kill always comes before the end of the run.
    with start(fleet, "--threads=2", "-") as process:
        wait_until(lambda: len(list(fleet.state.glob("*.state"))) >= entries, "entries")
        process.kill()
    assert not profiles_in(fleet.output)
    fleet.batch("--state", fleet.state)
    assert fleet.report()["trace_counts"]["reused"] >= entries
    assert profiles_in(fleet.output) == fleet.expected()
    assert not list(fleet.output.glob(".*"))


def test_runs_may_share_a_state_and_an_output_folder(fleet):
    outputs = [fleet.root / f"output-{index // 2}" for index in range(6)]
    processes = [start(fleet, output=output) for output in outputs]
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0] * 6
    expected = fleet.expected()
    assert all(profiles_in(output) == expected for output in outputs)
    assert traces_read(fleet) == set()


@pytest.mark.parametrize("recipe, kept", [(0, "traces"), (1, "counts")])
def test_the_manuals_recipes_keep_a_window_of_two_weeks(fleet, recipe, kept):
    manual = (REPOSITORY / "docs/nightly.md").read_text()
    script = re.findall(r"#!/bin/sh -e\n(.*?)```", manual, re.S)[recipe]
    script = script.replace("--min-density 50", "--min-density 1")
    recordings = Fleet(fleet.root / "recordings")
    shutil.copytree(fleet.binaries, recordings.binaries, dirs_exist_ok=True)
    later = fleet.traces.rename(fleet.root / "later")
    fleet.traces.mkdir()
    for night in 1, 2, 3:
        for trace in later.glob(f"*-{night}.data"):
            shutil.copy(trace, fleet.traces)
            shutil.copy(trace, recordings.traces)
        for trace in recordings.traces.glob(f"*-{night - 2}.data"):
            trace.unlink()
        run("sh", "-ec", f'profmill() {{ "$0" "$@"; }}; date() {{ echo {night}; }}; {script}',
            PROFMILL, cwd=fleet.root)
        assert profiles_in(fleet.root / "published") == recordings.expected()
        for path in (fleet.root / kept).iterdir():
            a_week_earlier = path.stat().st_mtime - 7 * 24 * 3600 - 60
            os.utime(path, (time.time(), a_week_earlier))

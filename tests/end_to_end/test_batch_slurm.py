"""batch --slurm, on a real Slurm with two nodes."""
import contextlib
import os
import signal
import subprocess

import pytest

from support import PROFMILL
from support.fleet import profiles_in, two_services
from support.slurm import running_cluster, wait_until

AWKWARD = "a b $(touch x) `y` 'z' \"%j\"; *"


@pytest.fixture(scope="module")
def running():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    running.set_partition("UP")
    # A run ends when its tasks have answered, which is before they leave the queue.
    wait_until(lambda: not running.jobs(), "the jobs of the test before")
    return running


@pytest.fixture
def fleet(tmp_path):
    return two_services(tmp_path / AWKWARD)


@contextlib.contextmanager
def queued_batch(cluster, fleet, *options):
    """A run whose counting tasks wait in the queue until the partition is up."""
    cluster.set_partition("DOWN")
    process = subprocess.Popen([PROFMILL, *fleet.arguments(*options)], stderr=subprocess.PIPE,
                               text=True, env={**os.environ, **cluster.environment})
    try:
        wait_until(cluster.jobs, "the submission")
        yield process
    finally:
        process.kill()
        process.communicate()


def open_if_read(fifo):
    with contextlib.suppress(OSError):
        return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)


def without_times(report):
    for part in report, *report["binaries"]:
        del part["stages"], part["warnings"]
    return report


def test_a_killed_task_is_done_again_and_the_result_is_the_local_one(cluster, fleet):
    (fleet.traces / f"bad {AWKWARD}").write_bytes(b"PERFILE2" + bytes(30))
    options = ["--min-density=1", "--weighted-input", f"3,{fleet.traces}/flat-1.data"]
    local = fleet.root / "local"
    fleet.batch(*options, output=local, status=3)

    trace = fleet.traces / "contexts-2.data"
    with queued_batch(cluster, fleet, *options, "--slurm=3", "--state", fleet.state,
                      "--sbatch-arg", f"--comment={AWKWARD}") as process:
        assert len(cluster.jobs()) == 3
        assert set(cluster.command("squeue", "-h", "-o%k").splitlines()) == {AWKWARD}
        # The task that has this trace hangs on it, until it is killed.
        aside = trace.rename(fleet.root / "aside")
        os.mkfifo(trace)
        cluster.set_partition("UP")
        writer = wait_until(lambda: open_if_read(trace), "the task")
        aside.rename(trace)
        (job,) = wait_until(lambda: len(jobs := cluster.jobs()) == 1 and jobs, "the other tasks")
        cluster.command("scancel", "--signal=KILL", "--full", job)
        errors = process.communicate(timeout=120)[1]
        os.close(writer)
    assert process.returncode == 3, errors
    assert errors.count("was submitted again") == 1
    assert len(profiles_in(local)) == 2 and profiles_in(fleet.output) == profiles_in(local)
    ours, theirs = without_times(fleet.report()), without_times(fleet.report(local))
    assert ours["binaries"] == theirs["binaries"] and ours["samples"] == theirs["samples"]
    assert [(trace["path"], trace["samples"], trace.get("error")) for trace in ours["traces"]] == [
        (trace["path"], trace["samples"], trace.get("error")) for trace in theirs["traces"]]
    assert not list(fleet.output.glob(".*"))

    fleet.batch("--state", fleet.state, status=3)
    assert fleet.report()["trace_counts"] == {"read": 0, "reused": 6, "skipped": 1}


def test_relative_paths_and_a_failed_gate(cluster, fleet):
    result = subprocess.run(
        [PROFMILL, "batch", "--binaries=binaries", "-o", "output", "--slurm=50", "--format=text",
         "--pid=4242", "--min-density=1e9", "--", "traces/flat-1.data"], cwd=fleet.root, text=True,
        env={**os.environ, **cluster.environment}, stderr=subprocess.PIPE, timeout=120)
    assert result.returncode == 3, result.stderr
    assert [binary["status"] for binary in fleet.report()["binaries"]] == ["rejected"]
    assert not profiles_in(fleet.output)


def test_a_task_that_always_fails_ends_the_run_with_its_cause(cluster, fleet):
    with queued_batch(cluster, fleet, "--slurm=1") as process:
        (fleet.binaries / "contexts").replace(fleet.binaries / "flat")
        cluster.set_partition("UP")
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "failed 3 times" in errors and "binaries/contexts" in errors
    assert not list(fleet.output.iterdir())


def test_no_job_outlives_its_run(cluster, fleet):
    with queued_batch(cluster, fleet, "--slurm=2") as process:
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
        assert not cluster.jobs() and not list(fleet.output.iterdir())
    with queued_batch(cluster, fleet, "--slurm=2"):
        pass  # SIGKILL leaves them to the next run.
    assert cluster.jobs()
    fleet.batch(env=cluster.environment)
    assert not cluster.jobs() and not list(fleet.output.glob(".*"))


def test_refusals(cluster, fleet):
    def refusal(*options, **environment):
        return fleet.batch("--slurm=2", *options, status=1,
                           env={**cluster.environment, **environment}).stderr

    assert "invalid partition" in refusal("--sbatch-arg=--partition=day")
    assert "cannot run sbatch" in refusal(PATH=str(fleet.traces))
    assert "-: is not a file" in refusal("-")

"""Whatever stops a run, the old output stays as it was and no temporary file is left."""
import os
import resource
import signal
import subprocess

import pytest
from support import PROBES, PROFMILL, build, limited, profmill, record, source_file

OLD = b"the previous output"

# Stands between profmill and the C library, to bring about a fault at a chosen moment.
FAULTS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

size_t fwrite(const void *data, size_t size, size_t count, FILE *file)
{
    if (fileno(file) > 2 && getenv("FAULT_SIGNAL"))
        kill(getpid(), atoi(getenv("FAULT_SIGNAL")));
    if (fileno(file) <= 2 || !getenv("FAULT_DISK"))
        return REAL(fwrite)(data, size, count, file);
    REAL(fwrite)(data, size / 2, count, file);
    errno = ENOSPC;
    return 0;
}

ssize_t pread(int descriptor, void *data, size_t size, off_t offset)
{
    if (offset > 200000 && getenv("FAULT_SHRINK"))
        truncate(getenv("FAULT_SHRINK"), 100000);
    return REAL(pread)(descriptor, data, size, offset);
}

void *mmap(void *place, size_t size, int access, int flags, int descriptor, off_t offset)
{
    const char *path = getenv("FAULT_EMPTY_WHEN_MAPPED");
    struct stat named, mapped;
    if (path && !stat(path, &named) && !fstat(descriptor, &mapped) && named.st_ino == mapped.st_ino)
        truncate(path, 0);
    return REAL(mmap)(place, size, access, flags, descriptor, offset);
}
"""


class Job:
    def __init__(self, command, folder):
        self.trace = record(build("calls.c", *PROBES), stacks=True)
        self.output = folder / "output"
        self.output.write_bytes(OLD)
        self.words = [command, "--binary", self.trace.program, "--threads=2"]

    def run(self, *arguments, trace=None, **options):
        return profmill(*self.words, "-o", self.output, trace or self.trace.data, *arguments,
                        **options)

    def assert_untouched(self):
        assert list(self.output.parent.iterdir()) == [self.output]
        assert self.output.read_bytes() == OLD


@pytest.fixture(params=["count", "generate"])
def job(request, tmp_path):
    (tmp_path / "out").mkdir()
    return Job(request.param, tmp_path / "out")


def fault(**settings):
    library = build(source_file("faults.c", FAULTS), "-shared", "-fPIC", name="faults.so")
    return {"LD_PRELOAD": str(library), **{f"FAULT_{k}": str(v) for k, v in settings.items()}}


@pytest.mark.release_only
def test_a_full_disk(job):
    result = job.run(env=fault(DISK=1), status=1)
    assert f"{job.output}: cannot write: No space left on device" in result.stderr
    job.assert_untouched()


# Under this limit libomp leaves an empty file in /dev/shm, which kills the next process of that id.
@pytest.mark.release_only
def test_a_limit_on_the_size_of_files(job):
    result = job.run(preexec_fn=limited(resource.RLIMIT_FSIZE, 100), status=1)
    assert f"{job.output}: cannot write: File too large" in result.stderr
    job.assert_untouched()


@pytest.mark.parametrize("path, cause", [
    ("/dev/full", "No space left"), ("missing/output", "No such file"), (".", "Is a directory")])
def test_an_unwritable_output(job, path, cause):
    result = job.run("-o", path, cwd=job.output.parent, status=1)
    assert f"{path}: cannot write: {cause}" in result.stderr
    job.assert_untouched()


def test_an_unwritable_report(job):
    result = job.run("--report=missing/report.json", cwd=job.output.parent, status=1)
    assert "missing/report.json: cannot write" in result.stderr
    job.assert_untouched()


def test_an_output_whose_reader_has_gone(job):
    reading, writing = os.pipe()
    os.close(reading)
    result = job.run("-o", "-", stdout=writing, status=1)
    os.close(writing)
    assert "cannot write to standard output: Broken pipe" in result.stderr


def test_a_closed_standard_output(job):
    result = job.run("-o", "-", preexec_fn=lambda: os.close(1), status=1)
    assert "cannot write to standard output" in result.stderr


def test_a_closed_standard_error_does_not_reach_the_output(job):
    job.run()
    expected = job.output.read_bytes()
    job.run(preexec_fn=lambda: os.close(2))
    assert job.output.read_bytes() == expected


@pytest.mark.release_only
@pytest.mark.parametrize("kind", ["data", "script"])
def test_an_input_that_shrinks(job, kind, tmp_path):
    path = tmp_path / "trace"
    long_trace = record(job.trace.program, stacks=True, samples=20000, period=101)
    path.write_bytes(getattr(long_trace, kind).read_bytes())
    result = job.run(trace=path, env=fault(SHRINK=path), status=1)
    assert f"{path}: the file shrank" in result.stderr
    job.assert_untouched()


def shrank(path):
    return f"error: {path}: the file shrank while it was being read, or its disk failed\n"


@pytest.mark.release_only
def test_a_binary_that_shrinks(job, tmp_path):
    path = tmp_path / "the program"
    path.write_bytes(job.trace.program.read_bytes())
    result = job.run("--binary", path, env=fault(EMPTY_WHEN_MAPPED=path), status=1)
    assert result.stderr == shrank(path)
    job.assert_untouched()


@pytest.mark.release_only
def test_a_large_profile_that_shrinks(tmp_path):
    path = tmp_path / "large.prof"
    path.write_text("".join(f"function{i}:1:0\n 1: 1\n" for i in range(150_000)))
    result = profmill("merge", "-o", tmp_path / "merged", path, status=1,
                      env=fault(EMPTY_WHEN_MAPPED=path))
    assert result.stderr == shrank(path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.release_only
def test_exhausted_memory_at_any_stage(job):
    messages = []
    # With less, the loader fails.
    for kilobytes in range(6 << 10, 200 << 10, 128):
        result = job.run(preexec_fn=limited(resource.RLIMIT_DATA, kilobytes << 10), status=None)
        if result.returncode == 0:
            break
        messages.append(result.stderr)
        # A thread that cannot get its stack is reported by OpenMP.
        assert result.returncode == 1, result.stderr
        job.assert_untouched()
    assert result.returncode == 0 and "error: out of memory\n" in messages


@pytest.mark.release_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_while_writing(job, number):
    job.run(env=fault(SIGNAL=int(number)), status=-number,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    job.assert_untouched()


def test_a_signal_while_reading(job):
    command = [PROFMILL, *job.words, "-o", job.output, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(job.trace.script.read_bytes())  # More than a pipe holds.
        process.stdin.flush()
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    job.assert_untouched()

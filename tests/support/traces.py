"""Recording branch traces with bench/lbrsim."""
import functools
from dataclasses import dataclass
from pathlib import Path

from .cache import cached
from .commands import run
from .paths import REPOSITORY

RECORDER = REPOSITORY / "bench/lbrsim/lbrsim"


@dataclass(frozen=True)
class Trace:
    program: Path
    data: Path  # perf.data
    script: Path  # The same samples as perf script text, with absolute call-chain addresses.


@functools.cache
def recorder_plugin():
    def make(folder):
        run(RECORDER, "--", "/bin/true", cwd=folder, env={"LBRSIM_PLUGIN": folder / "lbrsim.so"})

    return cached("lbrsim", sorted(RECORDER.parent.iterdir()), make) / "lbrsim.so"


def record(program, *arguments, stacks=False, samples=2000, period=1009, env=None, **options):
    """Records an x86-64 or AArch64 program. Other options are lbrsim's: seed, pid, slide, depth."""
    options.update(stacks=int(stacks), samples=samples, period=period)
    settings = [f"{key}={value}" for key, value in sorted(options.items())]
    command = [RECORDER, "out=perf.data", "text=perf.script", *settings, "--", Path(program),
               *arguments]
    environment = {"LBRSIM_PLUGIN": recorder_plugin(), **(env or {})}
    if is_aarch64(program):
        environment["QEMU_LD_PREFIX"] = "/usr/aarch64-linux-gnu"
    # The size of the environment changes which branches the loader and libc take.
    clean = ["env", "-i", "PATH=/usr/bin:/bin", *(f"{k}={v}" for k, v in environment.items())]
    # So does the list of libraries, and tests compare recordings of one run.
    key = [*clean, *command, Path("/etc/ld.so.cache")]
    folder = cached("trace", key, lambda folder: run(*clean, *command, cwd=folder))
    return Trace(Path(program), folder / "perf.data", folder / "perf.script")


def is_aarch64(program):
    with open(program, "rb") as file:
        return file.read(20)[18:] == (183).to_bytes(2, "little")

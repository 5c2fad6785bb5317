"""What every case works with: the settings, the workloads, and the record of failed checks."""
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .measuring import Command, Measurement, measure, run
from .tables import Row

BENCH = Path(__file__).resolve().parents[1]
RECORDER = BENCH / "lbrsim/lbrsim"
PROFGEN = "llvm-profgen-22"
PROFDATA = "llvm-profdata-22"

# The columns that `side_by_side` fills.
SIDE_BY_SIDE = {"peer_seconds": "Peer", "profmill_seconds": "profmill", "speed_ratio": "Ratio",
                "peer_mb": "Peer's memory", "profmill_mb": "profmill's memory"}


def side_by_side(ours: Measurement, peer: Measurement | None) -> Row:
    row: Row = {"profmill_seconds": ours.seconds, "profmill_mb": ours.megabytes}
    if peer:
        row.update(peer_seconds=peer.seconds, peer_mb=peer.megabytes,
                   speed_ratio=peer.seconds / ours.seconds)
    return row


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Workload:
    name: str
    program: Path
    data: Path
    script: Path


@dataclass
class Session:
    profmill: Path
    workloads: Path  # Kept from run to run.
    scratch: Path  # Removed after the run.
    threads: int
    runs: int
    peer_runs: int
    failures: list[str] = field(default_factory=list)

    def workload(self, name: str, *settings: str) -> Workload:
        """A workload of bench/workloads/make, recorded now if it is not there yet. `settings`
        are for make's environment."""
        root = self.workloads / "-".join(settings)
        folder = root / name
        if not (folder / "perf.data").exists():
            note(f"  recording {name}")
            run(["env", *settings, BENCH / "workloads/make", root, name])
        return Workload(name, folder / "program", folder / "perf.data", folder / "perf.script")

    def prepared(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder kept beside the workloads; `make(path)` creates it the first time."""
        path = self.workloads / "prepared" / name
        whole = path.with_name(f".{name}.whole")
        if not (path.exists() and whole.exists()):
            note(f"  preparing {name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            whole.unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            whole.touch()
        return path

    def command(self, name: str, *arguments: str | Path, threads: int = 0) -> Command:
        return [self.profmill, name, f"--threads={threads or self.threads}", *arguments]

    def generate(self, program: Path, output: Path, *arguments: str | Path) -> Command:
        return self.command("generate", "--binary", program, "-o", output, *arguments)

    def time_ours(self, command: Command, output: Path | None = None) -> Measurement:
        return measure(command, self.runs, output)

    def time_peer(self, command: Command, output: Path | None = None) -> Measurement:
        return measure(command, self.peer_runs, output)

    def check(self, holds: bool, problem: str) -> None:
        """A failed check lets the run go on, and makes it end with status 1."""
        if not holds:
            note(f"  FAILED: {problem}")
            self.failures.append(problem)

    def recorder(self, *settings: str) -> Command:
        """The start of an lbrsim command line, up to the program."""
        plugin = self.scratch / "lbrsim.so"
        command: Command = ["env", f"LBRSIM_PLUGIN={plugin}", RECORDER]
        if not plugin.exists():
            run([*command, "out=/dev/null", "--", "/bin/true"])
        return [*command, *settings, "--"]


def run_all(commands: Iterable[Command]) -> None:
    """Runs commands that are not timed, one on each CPU."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, commands))

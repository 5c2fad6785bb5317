"""Running commands, and timing them as whole processes."""
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float  # Peak resident memory.


def quoted(command: Command) -> str:
    return shlex.join(str(word) for word in command)


def piped(producer: Command, consumer: Command) -> Command:
    return ["bash", "-o", "pipefail", "-c", f"{quoted(producer)} | {quoted(consumer)}"]


def run(command: Command, output: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Standard output goes to the file `output`, if there is one."""
    with open(output or "/dev/null", "wb") as file:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                stdout=file if output else subprocess.PIPE, errors="replace")
    if result.returncode != 0:
        raise CommandFailed(
            f"{quoted(command)}: exit status {result.returncode}\n{result.stderr[-2000:]}")
    return result


def measure_once(command: Command, output: Path | None = None) -> Measurement:
    # A child's peak memory starts at its parent's, so the small GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        run(["/usr/bin/time", "-f", "%M", "-o", usage.name, *command], output or Path("/dev/null"))
        seconds = time.perf_counter() - start
        return Measurement(seconds, int(usage.read()) * 1024 / 1e6)


def measure(command: Command, runs: int, output: Path | None = None) -> Measurement:
    """The median time and the highest peak memory of several runs."""
    results = [measure_once(command, output) for _ in range(runs)]
    return Measurement(statistics.median(result.seconds for result in results),
                       max(result.megabytes for result in results))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(command: Command) -> float:
    """No other command may end meanwhile."""
    before = children_cpu_seconds()
    run(command)
    return children_cpu_seconds() - before


def warm(*paths: Path) -> None:
    """Brings files into the page cache."""
    run(["cat", *paths], Path("/dev/null"))

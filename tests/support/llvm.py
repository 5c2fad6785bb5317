"""The oracle: llvm-profgen and llvm-profdata 22."""
from dataclasses import dataclass
from pathlib import Path

from .cache import cached
from .commands import run


@dataclass(frozen=True)
class OracleRun:
    path: Path  # The profile.
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.path.read_text(errors="surrogateescape")


def profgen(binary, *options):
    """Runs llvm-profgen, once for each input. Give files as Paths, so that their content counts:
    `profgen(binary, "--perfscript", script, "--format=text")`."""
    command = ["llvm-profgen-22", "--binary", Path(binary), *options, "--output=profile"]

    def make(folder):
        result = run(*command, cwd=folder)
        (folder / "stdout").write_text(result.stdout, errors="surrogateescape")
        (folder / "stderr").write_text(result.stderr, errors="surrogateescape")

    folder = cached("profgen", command, make)
    streams = [(folder / name).read_text(errors="surrogateescape") for name in ("stdout", "stderr")]
    return OracleRun(folder / "profile", *streams)


def oracle(trace, *options, format="text", binary=None):
    """llvm-profgen's profile of a Trace, made from its text. `binary` defaults to the program."""
    return profgen(binary or trace.program, "--perfscript", trace.script, f"--format={format}",
                   *options)


def profdata(*arguments, **options):
    """Runs llvm-profdata, like `run`."""
    return run("llvm-profdata-22", *arguments, **options)

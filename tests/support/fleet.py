"""Folders of binaries and traces, for `profmill batch`."""
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from .binaries import build_id
from .commands import profmill
from .programs import LINES, PROBES, build
from .traces import record


def profiles_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.prof")}


@dataclass
class Fleet:
    root: Path

    def __post_init__(self):
        self.binaries, self.traces, self.output, self.state = (
            self.root / name for name in ("binaries", "traces", "output", "state"))
        self.binaries.mkdir(parents=True)
        self.traces.mkdir()

    def add(self, name, program, seeds=(1, 2, 3), **options):
        """Adds binaries/NAME, and traces/NAME-SEED.data."""
        shutil.copy(program, self.binaries / name)
        for seed in seeds:
            trace = record(program, seed=seed, **options)
            shutil.copy(trace.data, self.traces / f"{name}-{seed}.data")

    def arguments(self, *options, output=None):
        return ["batch", "--binaries", self.binaries, "--output-dir", output or self.output,
                *options, self.traces]

    def batch(self, *options, output=None, **run_options):
        return profmill(*self.arguments(*options, output=output), **run_options)

    def report(self, output=None):
        return json.loads(((output or self.output) / "report.json").read_text())

    def profile_name(self, name):
        return f"{name}-{build_id(self.binaries / name)}.prof"

    def expected(self, *options, names=("flat", "contexts")):
        """What `generate` makes of each binary's own traces, as `profiles_in` gives it."""
        return {self.profile_name(name): profmill(
            "generate", "--binary", self.binaries / name, "-o", "-", *options,
            *self.traces.glob(f"{name}-*"), text=False).stdout for name in names}


def two_services(root):
    fleet = Fleet(root)
    fleet.add("flat", build("calls.c", *LINES))
    fleet.add("contexts", build("calls.c", *PROBES), stacks=True)
    return fleet

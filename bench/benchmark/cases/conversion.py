"""From a trace to a profile, beside llvm-profgen."""
import json
import statistics
from collections.abc import Sequence
from pathlib import Path

from ..agreement import Agreement, agreement, same_bytes
from ..measuring import Measurement, run, warm
from ..session import PROFGEN, SIDE_BY_SIDE, Session, note, side_by_side
from ..tables import Row, Table

# llvm-profgen loses the entry counts of GCC's clones, and orders ExtBinary's metadata by chance.
EXPECTED = {
    "flat": Agreement.SAME_BYTES,
    "python": Agreement.SAME_TOTAL,
    "rocksdb": Agreement.SAME_TOTAL,
    "cs-probe": Agreement.SAME_PROFILE,
    "cs-line": Agreement.SAME_PROFILE,
    "monolith": Agreement.SAME_PROFILE,
}
WITH_CALL_CHAINS = ("cs-probe", "cs-line", "monolith")


def is_perf_data(trace: Path) -> bool:
    with open(trace, "rb") as file:
        return file.read(8) == b"PERFILE2"


class Conversions:
    """Collects the tables of one or more conversions."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.ours = session.scratch / "ours.prof"
        self.theirs = session.scratch / "theirs.prof"
        inputs = {"workload": "Workload", "input": "Input"}
        self.speed = Table(
            "From trace to profile", {**inputs, **SIDE_BY_SIDE, "agreement": "Output"},
            "The peer is llvm-profgen, and both write ExtBinary.")
        self.rates = Table(
            "Throughput", {**inputs, "input_mb": "Size", "samples": "Samples", "input_gbps": "GB/s",
                           "samples_per_second_millions": "Samples/s"})
        self.stages = Table("Time per stage", dict(inputs))
        self.scaling = Table("Thread scaling", dict(inputs))

    def tables(self) -> list[Table]:
        return [self.speed, self.rates, self.stages, self.scaling]

    def time_peer(self, program: Path, trace: Path) -> Measurement:
        warm(program, trace)
        option = "--perfdata" if is_perf_data(trace) else "--perfscript"
        return self.session.time_peer(
            [PROFGEN, "--binary", program, option, trace, "--output", self.theirs])

    def add(self, name: str, program: Path, trace: Path, peer: Measurement) -> Agreement:
        """Measures profmill on a trace of which the peer has just made its profile."""
        label: Row = {"workload": name, "input": "perf.data" if is_perf_data(trace) else "text"}
        note(f"  {name}, {label['input']}")
        warm(program, trace)
        command = self.session.generate(program, self.ours, trace)
        ours = self.session.time_ours(command)
        result = agreement(self.ours, self.theirs)
        self.speed.rows.append({**label, **side_by_side(ours, peer), "agreement": str(result)})

        report_path = self.session.scratch / "report.json"
        reports = []
        for _ in range(self.session.runs):
            run([*command, "--report", report_path])
            reports.append(json.loads(report_path.read_text()))
        samples, size = reports[0]["samples"]["read"], trace.stat().st_size
        self.rates.rows.append({**label, "input_mb": size / 1e6, "samples": samples,
                                "input_gbps": size / 1e9 / ours.seconds,
                                "samples_per_second_millions": samples / 1e6 / ours.seconds})
        times = {f"{runs[0]['name']}_seconds": statistics.median(stage["seconds"] for stage in runs)
                 for runs in zip(*(report["stages"] for report in reports))}
        self.stages.columns.update({key: key.removesuffix("_seconds") for key in times})
        self.stages.rows.append({**label, **times})
        self.add_scaling(label, program, trace, ours)
        return result

    def add_scaling(self, label: Row, program: Path, trace: Path, full: Measurement) -> None:
        session = self.session
        output = session.scratch / "fewer-threads.prof"
        seconds = {}
        for threads in (1 << power for power in range((session.threads - 1).bit_length())):
            seconds[threads] = session.time_ours(session.command(
                "generate", "--binary", program, "-o", output, trace, threads=threads)).seconds
            session.check(same_bytes(output, self.ours),
                          f"{label['workload']}: the profile changes with --threads={threads}")
        seconds[session.threads] = full.seconds
        row: Row = {**label, "gain_ratio": seconds[1] / full.seconds}
        for threads, time in seconds.items():
            key = f"threads_{threads}_seconds"
            self.scaling.columns[key] = f"{threads} threads" if threads > 1 else "1 thread"
            row[key] = time
        self.scaling.columns["gain_ratio"] = "Gain"
        self.scaling.rows.append(row)


def reference(session: Session, names: Sequence[str] = tuple(EXPECTED)) -> list[Table]:
    """the six workloads beside llvm-profgen: time, memory, stages and threads"""
    conversions = Conversions(session)
    conversions.speed.note += (" It loses the call chains of a perf.data, so on cs-probe, cs-line"
                               " and monolith it reads the text in both rows.")
    for name in names:
        workload = session.workload(name)
        has_chains = name in WITH_CALL_CHAINS
        on_text = conversions.time_peer(workload.program, workload.script) if has_chains else None
        for trace in workload.data, workload.script:
            peer = on_text or conversions.time_peer(workload.program, trace)
            result = conversions.add(name, workload.program, trace, peer)
            session.check(result >= EXPECTED[name],
                          f"{name}, {trace.name}: {result!s}, not {EXPECTED[name]!s}")
    return conversions.tables()


def own(session: Session, program: Path, trace: Path) -> list[Table]:
    conversions = Conversions(session)
    result = conversions.add(program.name, program, trace, conversions.time_peer(program, trace))
    if result < Agreement.SAME_PROFILE:
        conversions.speed.note += " docs/differences.md lists the cases in which the two differ."
    return conversions.tables()

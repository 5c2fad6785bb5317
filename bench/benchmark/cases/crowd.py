"""A night of very many small traces, by many binaries."""
import hashlib
import json
import sys
from pathlib import Path

from ..agreement import same_bytes
from ..measuring import measure, run, warm
from ..session import BENCH, Session, run_all, side_by_side
from ..tables import Table

KINDS = {"lines": ("-fdebug-info-for-profiling", "stacks=0"),
         "probes": ("-fpseudo-probe-for-profiling", "stacks=1")}
BINARIES = 200
RECORDINGS = 10  # Of each binary, each day.
DAYS = 5
SAMPLES = 100  # In each recording.
FUNCTIONS_PER_LAYER = 8
OPEN_FILES = 256


def build_id(name: str) -> bytes:
    return hashlib.sha1(name.encode()).digest()


def crowd_folder(session: Session) -> Path:
    """A folder with binaries/KIND-N and, for each day, the same traces in DAY/KIND-N-SEED.data.

    Two generated programs are compiled and recorded; the others are copies under other build ids.
    """
    def make(folder: Path) -> None:
        source, binaries = folder / "source", folder / "binaries"
        days = [folder / str(day) for day in range(DAYS)]
        for part in binaries, *days:
            part.mkdir(parents=True)
        run([sys.executable, BENCH / "workloads/monolith.py", source, str(FUNCTIONS_PER_LAYER)])
        for kind, (flag, stacks) in KINDS.items():
            run(["clang-22", "-O2", "-g", flag, "-fno-omit-frame-pointer", "-fuse-ld=lld-22",
                 "-mno-omit-leaf-frame-pointer", f"-Wl,--build-id=0x{build_id(kind).hex()}",
                 *sorted(source.glob("*.c")), "-o", source / kind])
            run_all([*session.recorder(f"out={source}/{kind}-{seed}.data", "period=1009", stacks,
                                       f"samples={SAMPLES}"),
                     source / kind, "1000000000", str(seed)] for seed in range(RECORDINGS))
            for index in range(BINARIES // len(KINDS)):
                name = f"{kind}-{index}"
                copies = {binaries / name: source / kind}
                copies.update((day / f"{name}-{seed}.data", source / f"{kind}-{seed}.data")
                              for day in days for seed in range(RECORDINGS))
                for copy, original in copies.items():
                    copy.write_bytes(original.read_bytes().replace(build_id(kind), build_id(name)))

    return session.prepared("crowd", make)


def check_crowd(session: Session, folder: Path, days: list[Path], published: Path) -> None:
    expected = session.scratch / "expected.prof"
    for kind in KINDS:
        traces = [trace for day in days for trace in day.glob(f"{kind}-0-*")]
        run(session.generate(folder / f"binaries/{kind}-0", expected, *traces))
        right = sum(same_bytes(profile, expected) for profile in published.glob(f"{kind}-*.prof"))
        session.check(right == BINARIES // len(KINDS),
                      f"only {right} profiles by {kind} are those of generate")


def many_binaries(session: Session) -> list[Table]:
    """up to 10,000 small traces by 200 binaries, with 256 open files"""
    folder = crowd_folder(session)
    published = session.scratch / "crowd"
    table = Table(
        "Many traces by many binaries",
        {"job": "Job", "traces": "Traces", "profmill_seconds": "profmill",
         "traces_per_second": "Traces a second", "profmill_mb": "Memory"},
        f"Traces of {SAMPLES} samples, by {BINARIES} builds of a small generated"
        f" program, half with call chains and probes, under `ulimit -n {OPEN_FILES}`.")

    def add(job: str, day_count: int, *options: str | Path, runs: int = session.runs) -> float:
        days = [folder / str(day) for day in range(day_count)]
        for day in days:
            warm(*day.iterdir())
        ours = measure(["prlimit", f"--nofile={OPEN_FILES}", *session.command(
            "batch", "--binaries", folder / "binaries", "-o", published, *options, *days)], runs)
        check_crowd(session, folder, days, published)
        traces = len(json.loads((published / "report.json").read_text())["traces"])
        table.rows.append({"job": job, "traces": traces, **side_by_side(ours, None),
                           "traces_per_second": round(traces / ours.seconds)})
        return ours.megabytes

    # The sums have their final size only once the recordings have begun to repeat.
    _, least, most = (add("`batch`", day_count) for day_count in (1, 2, DAYS))
    session.check(most < 1.2 * least, f"memory grows from {least:.0f} MB to {most:.0f} MB")
    state = session.scratch / "crowd-state"
    add("`batch --state`, first run", DAYS, "--state", state, runs=1)
    add("`batch --state`, no new trace", DAYS, "--state", state)
    return [table]
